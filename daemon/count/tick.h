/* The samples of one tick, from the first count to the profile that is stored.
 *
 * While a tick is counted, its images may not have been hashed yet. So their rows are stand-ins,
 * and op_tick_finish, which may wait, puts the real ones in their place. */
#pragma once

#include "daemon/images/images.h"

/* The id of the tick's one slice, whose times are set at the end. */
#define OP_TICK_SLICE 1

struct op_tick {
	struct op_profile *profile;
	uint64_t number; /* from 1 */
	int64_t began;	 /* in the records' clock */
	int64_t from, to;
	op_id host;
	struct op_images *source; /* of its images */
	uint64_t samples;
	OP_ARRAY(struct op_image *) images; /* by id less one; NULL for a row that is real */
	struct op_table fleeting;	    /* pids that began and ended within it */
	OP_ARRAY(double) scales;	    /* for the weights, by event id; 0 is none */
};

struct op_tick *op_tick_create(uint64_t number, int64_t began, const char *host);
void op_tick_destroy(struct op_tick *tick);

op_id op_tick_add_image(struct op_tick *tick, struct op_image *image);
op_id op_tick_unknown_image(struct op_tick *tick);
/* Its scale is there from then on. */
op_id op_tick_event(struct op_tick *tick, const struct op_event *event);
/* `event` and `cpus` may be NULL, for all. */
void op_tick_add_gap(struct op_tick *tick, int64_t from, int64_t to, const char *reason,
		     const char *event, const struct op_cpus *cpus);

static inline op_id op_tick_image(struct op_tick *tick, struct op_image *image)
{
	const struct op_image_scratch *scratch = op_image_scratch(image);

	return scratch->tick == tick->number ? scratch->id : op_tick_add_image(tick, image);
}

/* Waits for the images until the monotonic deadline. */
struct op_profile *op_tick_finish(const struct op_tick *tick, int64_t deadline);
