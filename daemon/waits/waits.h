/* Time off the CPU. Every switch is seen, so each thread's total is exact; a sample taken as the
 * thread leaves its CPU says where and why it waits. Calls never overlap. */
#pragma once

#include "daemon/count/tick.h"
#include "daemon/waits/blocked.h"

struct op_attributor;

/* What a wait is charged to. Its ids are those of the tick under way. */
struct op_wait_place {
	struct op_count_key key; /* `event` is 0 when no sample told of the wait */
	struct op_wait_cause cause;
};

enum op_waiter_state { OP_WAITER_RUNNING, OP_WAITER_BLOCKED, OP_WAITER_RUNNABLE };

struct op_waiter {
	uint32_t tid, pid, cpu;
	enum op_waiter_state state;
	int64_t changed; /* when it last left or took a CPU */
	int64_t since;	 /* up to here its wait has been charged */
	bool counted;	 /* an earlier tick has this wait's sample */
	bool probed;
	struct op_wait_place place;
	struct op_habits *habits; /* or NULL */
};

struct op_waits {
	struct op_attributor *attributor;
	struct op_prober *prober; /* set by the owner, if the records are live */
	struct op_table waiters;  /* by tid */
	struct op_table locks;	  /* those with a label in this tick */
	bool on;
	unsigned event;
	uint32_t own_pid;
	int64_t watched_since; /* no switch has been missed since */
	bool lost_track, reweighted;
};

void op_waits_init(struct op_waits *waits, struct op_attributor *attributor);
void op_waits_free(struct op_waits *waits);
/* Sampling has begun; this does nothing unless the plan has the event. */
void op_waits_start(struct op_waits *waits, int64_t now);
/* After the last tick has ended. */
void op_waits_stop(struct op_waits *waits);

/* Each takes the record of its kind. False if the sample should be offered again. */
bool op_waits_sample(struct op_waits *waits, const struct op_record *record);
void op_waits_switch(struct op_waits *waits, const struct op_record *record);
void op_waits_wake(struct op_waits *waits, const struct op_record *record);
void op_waits_exit(struct op_waits *waits, const struct op_record *record);
/* Switches were dropped, so nothing is known about any wait from `time` on. */
void op_waits_lose_track(struct op_waits *waits, int64_t time);
/* A prober's sample, once every record from before it has been taken. False likewise. */
bool op_waits_found(struct op_waits *waits, const struct op_record *record, int64_t began);

/* Charges the waits that go on to the tick that is ending... */
void op_waits_end_tick(struct op_waits *waits, int64_t now);
/* ...and moves them from that tick into the attributor's new one. */
void op_waits_carry_over(struct op_waits *waits, const struct op_tick *ended);

/* charge.c. The waiter's present wait, from `since` until `time`; `over` if it ends there. */
void op_wait_charge(struct op_waits *waits, struct op_waiter *waiter, int64_t time, bool over);
/* Charges the waits that were set aside for want of a sample. */
void op_wait_settle(struct op_waits *waits, struct op_waiter *waiter);
