/* Where oprofilefs is mounted, and who is using it. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <sys/types.h>

/* What a mount is from. These two say that opctl made it, and the second its directory too. */
#define OP_MOUNT_SOURCE "opctl"
#define OP_MOUNT_SOURCE_WITH_DIR "opctl+dir"

struct op_mount {
	bool present;
	bool ours, dir_is_ours;
};

/* Of oprofilefs on /dev/oprofile. */
struct op_mount op_oprofilefs_mount(void);

struct op_buffer_holder {
	pid_t pid;
	char session_dir[PATH_MAX]; /* "" unless it is a daemon */
};

/* False when nobody has `buffer` open. */
bool op_oprofilefs_holder(struct op_buffer_holder *holder);
/* Every process that has a file or its directory in oprofilefs, as "pid 7 (cat), ..." or "".
 * The caller frees it. */
char *op_oprofilefs_users(void);
/* Every mount of it, as "/mnt, /x in the mount namespace of pid 7 (sh)" or "".
 * The caller frees it. */
char *op_oprofilefs_mounts(void);
