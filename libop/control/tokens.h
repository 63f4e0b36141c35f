/* Tokens: while any is out, the daemon leaves the hardware counters alone. They are files in the
 * runtime directory, so they hold whether or not a daemon runs, and end with a reboot. */
#pragma once

#include "libop/notes.h"

/* Adds the name of each token that is still out, and removes those that have ended. */
void op_tokens_list(const char *session_dir, struct op_notes *names);
