/* Adds pieces of a profile up into one, keeping only what a report asks for and needs. */
#pragma once

#include "report/report.h"

struct op_time_range {
	int64_t from, to;
};

/* Times of 0 are unknown, and change nothing. */
static inline void op_interval_widen(struct op_time_range *stretch, int64_t from, int64_t to)
{
	if (!from && !to)
		return;
	stretch->from = stretch->to ? OP_MIN(stretch->from, from) : from;
	stretch->to = OP_MAX(stretch->to, to);
}

struct op_backend_stretch {
	op_id backend; /* a string */
	struct op_time_range stretch;
};

/* A label that a filter asks about, as the samples had it. */
struct op_key_findings {
	struct op_words values; /* some of them, spelled */
	bool matched;
};

/* What was learned on the way, for notes, and to say why a selection is empty. */
struct op_findings {
	uint64_t samples;	/* in the stretch, before any filter */
	uint64_t comparable;	/* those of the chosen hosts and events, as losses are */
	uint64_t busy, sampled; /* nanoseconds, over the slices that sampled all CPUs by a clock */
	bool timeless;		/* some slice had no times */
	struct op_words events, events_left_out, keys;
	struct op_key_findings *filters; /* one per label filter of the specification */
	OP_ARRAY(struct op_backend_stretch) backends;
};

/* Strings of the selector's `spelled`. */
struct op_spelling {
	op_id key, stored, spelled;
};

struct op_selector {
	struct op_report *report;
	const struct op_spec *spec;
	struct op_findings findings;
	OP_ARRAY(struct op_time_range) spans; /* of the report's slices, while they are merged */
	struct op_strings spelled;
	struct op_table spellings; /* op_spelling: a cache, as looking up a user can be slow */
	char local_host[256];
};

void op_selector_init(struct op_selector *selector, struct op_report *report,
		      const struct op_spec *spec);
/* As op_reading's `take`. */
void op_selector_take(void *selector, const struct op_profile *from);
/* After the last piece. */
void op_selector_finish(struct op_selector *selector);
void op_selector_free(struct op_selector *selector);

/* Applies --focus, --include-symbols and --exclude-symbols to a report that has names. */
bool op_select_functions(struct op_report *report, struct op_err *err);
