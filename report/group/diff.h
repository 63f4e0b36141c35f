/* Two profiles side by side, function by function. */
#pragma once

#include "libop/text.h"
#include "report/group/order.h"

enum op_side { OP_BEFORE, OP_AFTER, OP_SIDES };

/* One function in both profiles. Its key is strings of the diff's `names`. */
struct op_pair {
	op_id app, image, symbol, labels;
	op_id rows[OP_SIDES];		      /* 0 on a side that lacks it */
	struct op_amount amounts[][OP_SIDES]; /* per event */
};

/* An event that both sides have. */
struct op_diff_event {
	size_t classes[OP_SIDES];
	struct op_amount totals[OP_SIDES];
};

struct op_diff {
	struct op_rows sides[OP_SIDES];
	OP_ARRAY(struct op_diff_event) events;
	struct op_strings names;
	struct op_table pairs;
	double noise_limit; /* in standard deviations: it rises with the number of pairs */
};

/* Changes are in percent of the old value, and infinite when that was 0. */
struct op_change {
	double share, weight;
	bool share_significant, weight_significant;
};

/* Free the diff also after a failure. */
bool op_diff_build(struct op_diff *diff, const struct op_report *report, struct op_err *err);
void op_diff_free(struct op_diff *diff);

#define OP_AUTO_DIFF OP_CLEANUP(op_diff_free)

static inline struct op_pair *op_pair_at(const struct op_diff *diff, op_id id)
{
	return op_table_row(&diff->pairs, id);
}

struct op_change op_diff_change(const struct op_diff *diff, op_id pair, size_t event);
/* The pairs that the request shows for an event or OP_ANY_CLASS, in its order. Each has its
 * pair as `id`, and the newer of its rows. */
void op_diff_rank(const struct op_diff *diff, size_t event, struct op_ranking *ranking);
/* The pair as op_diff_rank gives it. */
struct op_ranked op_diff_ranked(const struct op_diff *diff, op_id id, size_t event);
const char *op_diff_event_name(const struct op_diff *diff, size_t event);
/* Names the largest changes that are beyond noise. */
void op_diff_note_changes(const struct op_diff *diff, struct op_notes *notes);
/* "+12.3%", or "new". */
struct op_short_text op_change_text(double percent);
