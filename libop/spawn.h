/* Starting another of our programs from a process that has threads. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

enum { OP_DEV_NULL = -1 };

/* Runs arguments[0] with no signal blocked. `streams` holds its standard input, output and error,
 * each a descriptor or OP_DEV_NULL; with NULL it has ours. */
bool op_spawn(char *const arguments[], const int *streams, pid_t *child);
