/* Runs a recording through the pipeline into the store, on the recording's own clock. */
#pragma once

#include "daemon/service/options.h"

bool op_store_recording(const struct op_daemon_options *options, struct op_notes *notes,
			struct op_err *err);
