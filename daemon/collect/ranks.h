/* The ranks of a job that share this collector. */
#pragma once

#include "daemon/collect/machine.h"
#include "libop/task.h"

struct op_rank {
	uint32_t number;
	/* It is there while either lives: its program, or the opctl that will say that it left. */
	struct op_rank_process {
		pid_t pid;
		uint64_t birth;
	} program, runner;
	uint64_t system_microseconds;
};

/* Zero but for `job` is a job that no rank has joined. */
struct op_ranks {
	const char *job; /* NULL when the collector serves none */
	uint32_t size;	 /* over all nodes; 0 when not known */
	OP_ARRAY(struct op_rank) present;
	OP_ARRAY(uint32_t) seen; /* in order */
	uint64_t unsampled;	 /* system microseconds that no tick has yet */
	bool closing;
	/* Monotonic. */
	int64_t began, published, warned;
};

void op_ranks_add(struct op_ranks *ranks, uint32_t number, pid_t program, pid_t runner);
void op_ranks_remove(struct op_ranks *ranks, pid_t program);
/* Drops those that died. False when the collector has nothing left to wait for. */
bool op_ranks_remain(struct op_ranks *ranks);
/* Whether the tick that ends now should reach the session directory. */
bool op_ranks_publish_now(struct op_ranks *ranks);
/* The ranks' system time since the last call, in microseconds. */
uint64_t op_ranks_take_system_time(struct op_ranks *ranks);
void op_ranks_add_facts(const struct op_ranks *ranks, const char *host, struct op_profile *profile,
			op_id slice);
void op_ranks_free(struct op_ranks *ranks);
