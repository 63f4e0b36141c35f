/* The daemon as a process: leaving its caller behind, and telling it how starting went. */
#pragma once

#include "libop/notes.h"

/* Returns only in the daemon, which holds nothing of its caller's but `*ready_fd`. If that is -1,
 * the first process waits for the outcome itself, prints it and exits with it. */
bool op_detach(int *ready_fd, struct op_err *err);
/* Tells systemd, if it is listening: "READY=1" or "STOPPING=1". */
void op_notify_supervisor(const char *state);
