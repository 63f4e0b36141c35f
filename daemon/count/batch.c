/* A frame's key holds its caller's id, so looking a stack up by its keys is one cache miss after
 * another. Here frames are indexed by a hash of their whole path, which is known beforehand, and
 * the search starts at the innermost. A frame that op_add_frame added is not found this way, and
 * gets a second row; op_tick_finish merges them. */
#include "daemon/count/batch.h"

#include "libop/memory.h"
#include "libop/table_ahead.h"

/* Few stacks that are new differ from a known one in more frames than this. */
#define FRAMES_FETCHED 12

/* A stack, and the longest outer part of it that seems to be in the table. */
struct path {
	const struct op_batch_frame *frames;
	unsigned depth, known;
	op_id frame;
};

static uint64_t extend(uint64_t hash, op_id image, struct op_fileoff offset)
{
	return ((hash >> 32 | hash << 32) ^ (offset.v + ((uint64_t)image << 40) + 1)) *
	       UINT64_C(0x9e3779b97f4a7c15);
}

/* Writes its frames after the batch's. */
static struct path lay_out(struct op_batch *batch, struct op_tick *tick,
			   const struct op_stack *stack)
{
	unsigned depth = stack->depth + 1;

	if (batch->frame_room - batch->frame_count < depth) {
		batch->frame_room = 2 * (batch->frame_count + depth);
		batch->frames =
			op_realloc(batch->frames, batch->frame_room, sizeof(*batch->frames));
	}

	struct op_batch_frame *first = batch->frames + batch->frame_count, *frame = first;
	uint64_t hash = extend(0, 0, (struct op_fileoff){ stack->end });

	*frame++ = (struct op_batch_frame){ { stack->end }, 0, hash >> 32 };
	for (const struct op_code_place *place = stack->callers + stack->depth;
	     place > stack->callers;) {
		op_id image = op_tick_image(tick, (--place)->image);

		hash = extend(hash, image, place->offset);
		*frame++ = (struct op_batch_frame){ place->offset, image, hash >> 32 };
	}
	return (struct path){ first, depth, depth, 0 };
}

static void guess_innermost(const struct op_table *table, struct path *path)
{
	path->frame = op_table_guess(table, path->frames[path->depth - 1].hash);
	for (unsigned i = 2; !path->frame && i <= OP_MIN(path->depth, FRAMES_FETCHED); i++)
		op_table_fetch_slot(table, path->frames[path->depth - i].hash);
}

static void guess_outward(const struct op_table *table, struct path *path)
{
	while (!path->frame && --path->known)
		path->frame = op_table_guess(table, path->frames[path->known - 1].hash);
}

static bool guess_is_right(const struct op_table *table, const struct path *path)
{
	const struct op_frame_row *rows = op_table_row(table, 0);
	op_id id = path->frame;

	for (unsigned level = path->known; level--; id = rows[id].caller)
		if (!id || rows[id].image != path->frames[level].image ||
		    rows[id].offset.v != path->frames[level].offset.v)
			return false;
	return !id;
}

static op_id add_rest(struct op_table *table, const struct path *path)
{
	bool right = guess_is_right(table, path);
	op_id id = right ? path->frame : 0;

	for (unsigned level = right ? path->known : 0; level < path->depth; level++) {
		const struct op_batch_frame *frame = &path->frames[level];

		id = op_table_add_hashed(table,
					 &(struct op_frame_row){ id, frame->image, frame->offset },
					 frame->hash);
	}
	return id;
}

static void add_stacks(struct op_batch *batch, struct op_table *table)
{
	struct path paths[OP_BATCH_SAMPLES];
	const struct op_batch_frame *frames = batch->frames;

	for (unsigned i = 0; i < batch->count; frames += batch->depths[i++]) {
		paths[i] = (struct path){ frames, batch->depths[i], batch->depths[i], 0 };
		if (paths[i].depth)
			op_table_fetch_slot(table, frames[paths[i].depth - 1].hash);
	}
	for (unsigned i = 0; i < batch->count; i++)
		if (paths[i].depth)
			guess_innermost(table, &paths[i]);
	for (unsigned i = 0; i < batch->count; i++)
		if (paths[i].depth)
			guess_outward(table, &paths[i]);
	for (unsigned i = 0; i < batch->count; i++)
		if (paths[i].depth)
			batch->counts[i].key.stack = add_rest(table, &paths[i]);
}

void op_batch_flush(struct op_batch *batch, struct op_tick *tick)
{
	if (batch->frame_count)
		add_stacks(batch, &tick->profile->frames);
	op_add_counts(tick->profile, batch->counts, batch->count);
	batch->count = 0;
	batch->frame_count = 0;
}

void op_batch_add(struct op_batch *batch, struct op_tick *tick, const struct op_count_key *key,
		  const struct op_stack *stack, const struct op_sample *sample)
{
	batch->counts[batch->count] =
		(struct op_count_row){ *key, 1 + sample->repeats, sample->weight };
	batch->depths[batch->count] = 0;
	if (stack) {
		struct path path = lay_out(batch, tick, stack);

		batch->depths[batch->count] = path.depth;
		batch->frame_count += path.depth;
	}
	batch->count++;
}

op_id op_batch_stack_id(struct op_batch *batch, struct op_tick *tick, const struct op_stack *stack)
{
	struct op_table *table = &tick->profile->frames;
	struct path path = lay_out(batch, tick, stack);

	guess_innermost(table, &path);
	guess_outward(table, &path);
	return add_rest(table, &path);
}

void op_batch_free(struct op_batch *batch)
{
	free(batch->frames);
}
