/* Which paths and sessions a request reads. */
#pragma once

#include "report/select/selector.h"
#include "report/source/source.h"

/* They stay open for as long as their binaries may be read. */
struct op_open_sources {
	struct op_reading *at;
	size_t count, room;
};

/* One side of a request: the profile, or its baseline. */
struct op_side_reading {
	struct op_selector selector;
	const char *role; /* how its first note starts */
	struct op_words paths;
	struct op_notes notes;	  /* the sources' own, which follow that one */
	struct op_err no_samples; /* what the last source without any said */
};

/* Gives the selector all that its specification names: sessions by path, an archive, `inputs`,
 * or else the session directory. A source without samples is no failure. */
bool op_read_side(struct op_side_reading *side, const struct op_words *inputs, struct op_err *err);
