/* What /proc/PID/stat says of a process. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct op_task {
	char name[64];
	char state;	/* R, S, D, T and so on, of its first thread */
	bool ended;	/* only its exit status is left */
	uint64_t birth; /* clock ticks since boot: tells apart two processes that had one pid */
};

bool op_task_read(pid_t pid, struct op_task *task);
