/* The sink at the end of every backend: it follows tasks, and counts each sample under its event,
 * application, image, offset, labels and stack. Calls never overlap. */
#pragma once

#include "daemon/backend/backend.h"
#include "daemon/count/batch.h"
#include "daemon/count/ledger.h"
#include "daemon/count/tick.h"
#include "daemon/process/routine.h"
#include "daemon/process/scanner.h"
#include "daemon/process/tasks.h"
#include "daemon/unwind/unwind.h"
#include "daemon/waits/waits.h"

/* How much of its share of --max-memory the tick takes. */
enum op_tick_fill {
	OP_TICK_ROOMY,
	OP_TICK_FULL,	 /* it should end early, which costs nothing */
	OP_TICK_CROWDED, /* stacks are dropped, and new labels become "other" */
	OP_TICK_CLOSED,	 /* only counts that exist grow */
};

/* A tick, with those that follow it only because it was full. A process's user and cgroup are read
 * once in each. */
struct op_round {
	uint64_t tick;
	int64_t began;
};

struct op_attributor {
	struct op_sink sink;
	const struct op_plan *plan;
	struct op_scanner *scanner; /* set by the owner; NULL for a recording */
	struct op_images *images;
	struct op_unwinder *unwinder;
	struct op_shards *shards; /* made on first use */
	struct op_tasks tasks;
	struct op_routine routine;
	struct op_waits waits;
	struct op_ledger ledger;
	uint64_t plan_version;
	struct op_round round;
	bool hurry; /* no sample may be declined */

	/* Of the tick under way. */
	struct op_tick *tick;
	struct op_batch batch;
	op_id event_ids[OP_MAX_EVENTS];
	uint32_t heard[OP_MAX_CPUS]; /* a bit for each event */
	enum op_tick_fill fill;
	uint64_t unweighed; /* samples since that was set */
};

/* `plan` stays where it is, and changes only just before op_attributor_replan. */
void op_attributor_init(struct op_attributor *attributor, const struct op_plan *plan,
			const char *host, int64_t now);
void op_attributor_free(struct op_attributor *attributor);
void op_attributor_replan(struct op_attributor *attributor);

/* Enters samples in the ledger, and if their fate is OP_STORED and there is room, in the tick. */
void op_attributor_count(struct op_attributor *attributor, const struct op_count_key *key,
			 enum op_fate fate, uint64_t samples, uint64_t weight);

/* The same for one sample, by way of a batch, in a tick that is not closed. `stack` may be NULL. */
void op_attributor_enter(struct op_attributor *attributor, struct op_batch *batch,
			 const struct op_record *record, const struct op_count_key *key,
			 const struct op_stack *stack, enum op_fate fate);
/* Sets `fill`. */
void op_attributor_weigh(struct op_attributor *attributor);

/* Gives up the tick under way, and begins another. `now` is in the records' clock. */
struct op_tick *op_attributor_end_tick(struct op_attributor *attributor, int64_t now);
/* Whether the kernel gave us a sample, or told of losing one, there in this tick. */
bool op_attributor_heard(const struct op_attributor *attributor, unsigned event, unsigned cpu);
/* Under memory pressure: gives up all that can be learned again. */
void op_attributor_shrink(struct op_attributor *attributor);
