/* Confinement for a child process that is about to parse files that anyone may have written. */
#pragma once

#include <stdint.h>

#include "libop/error.h"

struct op_sandbox_limits {
	uint64_t memory;      /* bytes of address space, beyond what the process already has */
	unsigned cpu_seconds; /* the parent watches the wall clock */
	const int *keep_fds;  /* every other descriptor above 2 is closed */
	unsigned keep_count;
};

/* Becomes nobody if root, gives up every capability for good, and dies with its parent. After
 * this, opening a socket, running a program and signalling or tracing a process all fail. */
bool op_sandbox_enter(const struct op_sandbox_limits *limits, struct op_err *err);
