/* Puts a recording's records in order of time. perf copies each CPU's buffer in turn, and marks
 * the end of each round: nothing still to come is older than the round before the last. */
#pragma once

#include "libop/bytes.h"
#include "libop/memory.h"

struct op_queued {
	int64_t time; /* 0 for what perf made up before sampling began */
	uint64_t arrival;
	unsigned char *bytes;
	size_t size;
};

/* Zero is empty. */
struct op_perfdata_queue {
	OP_ARRAY(struct op_queued) records;
	size_t next, ready; /* the records from `next` up to `ready` are sorted, and may go */
	size_t bytes;
	uint64_t arrivals;
	int64_t latest, latest_of_last_round;
	int64_t first_time; /* the earliest that is not 0, once any record is ready */
};

/* These three are for when no record is ready. */
void op_perfdata_queue_add(struct op_perfdata_queue *queue, int64_t time, struct op_cursor record);
void op_perfdata_queue_end_round(struct op_perfdata_queue *queue);
void op_perfdata_queue_end(struct op_perfdata_queue *queue);

/* NULL when none is ready. */
const struct op_queued *op_perfdata_queue_peek(const struct op_perfdata_queue *queue);
void op_perfdata_queue_pop(struct op_perfdata_queue *queue);
void op_perfdata_queue_free(struct op_perfdata_queue *queue);
