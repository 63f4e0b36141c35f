/* Whether the machine is only repeating itself, as in a build: starting programs that are known,
 * whose user and cgroup hold no surprise. Then the daemon need not wake up for each of them. */
#pragma once

#include "libop/table.h"

/* One program's exec of another, under one user and cgroup. 0 when any of those is not known. */
typedef uint64_t op_launch;

struct op_routine {
	struct op_table launches;
	int64_t since, last_launch;
};

void op_routine_init(struct op_routine *routine);
void op_routine_free(struct op_routine *routine);

op_launch op_launch_of(const char *launcher, const char *name, uint32_t user, const char *cgroup);
/* The new program was seen alive, with or without its launcher's user and cgroup. */
void op_routine_saw(struct op_routine *routine, op_launch launch, bool kept_owner, int64_t time);
/* It had ended already. True if such launches have often kept their owner, and never changed it. */
bool op_routine_missed(struct op_routine *routine, op_launch launch, int64_t time);
/* Something happened that had to be seen at once. */
void op_routine_break(struct op_routine *routine, int64_t time);
bool op_routine_holds(const struct op_routine *routine, int64_t now);
