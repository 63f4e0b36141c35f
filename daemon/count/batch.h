/* Samples on their way into the tick. Its tables are mostly out of the caches, so samples go in
 * several at a time, and wait for memory together. */
#pragma once

#include "daemon/count/tick.h"
#include "daemon/unwind/unwind.h"

#define OP_BATCH_SAMPLES 32

/* A frame, with a hash of it and all its callers. */
struct op_batch_frame {
	struct op_fileoff offset;
	op_id image;
	uint32_t hash;
};

/* Zero is empty. */
struct op_batch {
	unsigned count;
	struct op_count_row counts[OP_BATCH_SAMPLES];
	unsigned depths[OP_BATCH_SAMPLES]; /* in frames; 0 without a stack */
	struct op_batch_frame *frames;	   /* stack after stack, each outermost first */
	size_t frame_count, frame_room;
};

/* `stack` may be NULL; otherwise it stands for key->stack. */
void op_batch_add(struct op_batch *batch, struct op_tick *tick, const struct op_count_key *key,
		  const struct op_stack *stack, const struct op_sample *sample);

static inline bool op_batch_is_full(const struct op_batch *batch)
{
	return batch->count == OP_BATCH_SAMPLES;
}

/* When it is full, and before the tick is read. It touches only the tick's frames and counts. */
void op_batch_flush(struct op_batch *batch, struct op_tick *tick);
/* For a stack whose id is needed at once. */
op_id op_batch_stack_id(struct op_batch *batch, struct op_tick *tick, const struct op_stack *stack);
void op_batch_free(struct op_batch *batch);
