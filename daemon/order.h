/* Merges streams that are each in order of time, such as per-CPU rings, into one. */
#pragma once

#include "daemon/record.h"

struct op_streams {
	void *self;
	unsigned count;
	/* The stream's first record, which stays valid until `pop`; NULL when it has none. */
	const struct op_record *(*peek)(void *self, unsigned stream);
	void (*pop)(void *self, unsigned stream);
};

/* Delivers all records up to `watermark`. On a tie, the lower stream goes first.
 * False if the sink declined one.
 *
 * The present moment is a safe watermark, if it is read before the streams' ends are: whatever
 * explains a sample was written in full before that sample was taken. */
bool op_order_merge(const struct op_streams *streams, int64_t watermark, struct op_sink *sink);
