/* Tokens: while any is out, the daemon leaves the hardware counters alone. They are files in the
 * runtime directory, so they hold whether or not a daemon runs, and end with a reboot. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "libop/notes.h"

#define OP_MAX_TOKEN_BYTES 128

/* Adds the name of each token that is still out, and removes those that have ended. */
void op_tokens_list(const char *session_dir, struct op_notes *names);

/* Puts a token out, in place of any of that name. It ends after `duration` nanoseconds and when
 * the process `holder` ends; 0 turns either rule off. */
bool op_token_add(const char *session_dir, const char *name, int64_t duration, pid_t holder,
		  struct op_err *err);
/* False when no such token was out. */
bool op_token_remove(const char *session_dir, const char *name);
