/* The life of a live daemon, from its lock to its last seal. */
#pragma once

#include "daemon/service/options.h"

/* False with an error that nobody has been told of yet, or with an empty cause. */
bool op_serve(struct op_daemon_options *options, struct op_err *err);
