/* Which JIT files are really a process's own. Anyone may write /tmp/perf-PID.map. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

struct op_jit_owner {
	uid_t users[2]; /* its effective user when first seen, and when last seen */
	uint32_t pid;	/* as the process sees it; 0 until it is known */
	int64_t born;	/* since the epoch, or a little before */
	int64_t died;	/* likewise; 0 for no limit */
	uint64_t start_ticks;
};

/* Reads /proc. False if the process has gone, even if another now has its pid. `seen` is a
 * monotonic time at which it was alive. */
bool op_jit_owner_update(struct op_jit_owner *owner, uint32_t pid, int64_t seen);
bool op_jit_owner_wrote(const struct op_jit_owner *owner, const struct stat *file);
