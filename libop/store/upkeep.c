/* The policy: what is merged, thinned, summarised and deleted, and in which order. */
#include "libop/store/upkeep.h"

#include <fcntl.h>
#include <malloc.h>

#include "libop/clock.h"
#include "libop/kept/kept.h"
#include "libop/store/evict.h"
#include "libop/store/shelves.h"

#define TIME_SLICE OP_SECOND
#define MAX_LOOSE_IN_GROUP 32
#define WORTH_THINNING 16384

#define MAX_SUMMARY_ROWS 65536
#define LONGEST_SUMMARY_HOURS 256
#define SUMMARY_STEP 4
/* A summary is made of spans that take this many bytes for each row that it may have. */
#define SUMMARY_WORTH 32

static const int64_t kept_for[] = { [OP_BY_TICK] = 6 * OP_HOUR, [OP_BY_MINUTE] = 3 * OP_DAY };
/* The share of the budget that an hour gets, by its resolution. */
static const unsigned allowance[] = { [OP_BY_TICK] = 16, [OP_BY_MINUTE] = 4, [OP_BY_HOUR] = 1 };

struct round {
	struct op_upkeep *upkeep;
	struct op_shelves shelves;
	uint64_t room; /* for spans */
	int64_t deadline;
};

/* What the spans of a stretch have in common. */
struct traits {
	enum op_resolution finest;
	int64_t to; /* nanoseconds */
	bool stuck, loose, lean;
};

static struct op_span_name *span_at(struct op_stretch stretch)
{
	return &stretch.shelf->listing.spans.at[stretch.start];
}

static struct traits traits_of(struct op_stretch stretch)
{
	struct traits traits = { OP_BY_HOUR, .stuck = stretch.shelf->hands_off, .lean = true };

	for (; stretch.start < stretch.end; stretch.start++) {
		const struct op_span_name *span = span_at(stretch);

		traits.finest = OP_MIN(traits.finest, span->resolution);
		traits.to = OP_MAX(traits.to, span->to * OP_SECOND);
		traits.stuck |= span->stuck;
		traits.loose |= !span->packed;
		traits.lean &= span->lean || span->bytes < WORTH_THINNING;
	}
	return traits;
}

/* Steps `at`, which starts as zero, over every span or every group of every shelf. */
static bool next(struct round *round, struct op_stretch *at, bool groups)
{
	struct op_shelf *shelves = round->shelves.all.at;

	for (size_t s = at->shelf ? (size_t)(at->shelf - shelves) : 0; s < round->shelves.all.count;
	     s++) {
		const struct op_listing *listing = &shelves[s].listing;
		size_t start = at->shelf == &shelves[s] ? at->end : 0;

		if (start < listing->spans.count) {
			*at = (struct op_stretch){ &shelves[s], start,
						   groups ? op_group_end(listing, start)
							  : start + 1 };
			return true;
		}
	}
	return false;
}

static bool has_time(struct round *round)
{
	round->upkeep->due |= op_monotonic_now() > round->deadline;
	return !round->upkeep->due && !round->shelves.cannot_write;
}

/* The one that ends first, among those that can be changed and are finer than `below`. */
static struct op_stretch oldest(struct round *round, bool groups, enum op_resolution below)
{
	struct op_stretch best = { 0 };
	int64_t best_to = INT64_MAX;

	for (struct op_stretch at = { 0 }; next(round, &at, groups);) {
		struct traits traits = traits_of(at);

		if (!traits.stuck && traits.finest < below && traits.to < best_to) {
			best = at;
			best_to = traits.to;
		}
	}
	return best;
}

static void expire(struct round *round)
{
	struct op_upkeep *upkeep = round->upkeep;

	upkeep->next_expiry = INT64_MAX;
	while (upkeep->keep) {
		struct op_stretch span = oldest(round, false, OP_RESOLUTIONS);

		if (!span.shelf)
			return;
		if (upkeep->now - traits_of(span).to < upkeep->keep) {
			if (upkeep->keep < INT64_MAX - traits_of(span).to)
				upkeep->next_expiry = traits_of(span).to + upkeep->keep;
			return;
		}
		op_shelves_delete(&round->shelves, span.shelf, span.start);
	}
}

static void age(struct round *round)
{
	for (struct op_stretch group = { 0 }; next(round, &group, true);) {
		struct traits traits = traits_of(group);
		int64_t elapsed = round->upkeep->now - traits.to;
		enum op_resolution due = traits.finest;

		while (due < OP_BY_HOUR && elapsed >= kept_for[due])
			due++;

		bool untidy = traits.loose &&
			      (elapsed > OP_HOUR || group.end - group.start > MAX_LOOSE_IN_GROUP);

		if (traits.stuck || (due == traits.finest && !untidy) || !has_time(round))
			continue;
		op_shelves_rewrite(&round->shelves, group, due, 0);
		group.end = op_group_end(&group.shelf->listing, group.start);
	}
}

/* Thins the span that is furthest above its share. */
static bool thin_one(struct round *round)
{
	struct op_stretch best = { 0 };
	double most = 0, sum = 0, spans = 0;

	for (struct op_stretch at = { 0 }; next(round, &at, false);) {
		const struct op_span_name *span = span_at(at);
		struct traits traits = traits_of(at);
		int64_t seconds = OP_MIN(OP_MAX(span->to - span->from, 60), 3600);
		double density =
			(double)span->bytes / (double)seconds / allowance[span->resolution];

		sum += density;
		spans++;
		if (!traits.stuck && !traits.lean && density > most) {
			best = at;
			most = density;
		}
	}
	if (!best.shelf)
		return false;
	/* One far above the rest goes down in one step, not in several halvings. */
	op_shelves_rewrite(&round->shelves, best, OP_BY_TICK,
			   (unsigned)OP_MIN(OP_MAX(most / (sum / spans), 2), 8));
	return true;
}

static bool drop_a_summary(struct round *round)
{
	for (size_t s = 0; s < round->shelves.all.count; s++) {
		struct op_shelf *shelf = &round->shelves.all.at[s];

		if (!shelf->hands_off && shelf->listing.summaries.count &&
		    op_shelves_drop_summary(&round->shelves, shelf, 0))
			return true;
	}
	return false;
}

static bool coarsen_one(struct round *round)
{
	struct op_stretch group = oldest(round, true, OP_BY_HOUR);

	if (group.shelf)
		op_shelves_rewrite(&round->shelves, group, traits_of(group).finest + 1, 0);
	return group.shelf;
}

static bool delete_one(struct round *round)
{
	struct op_stretch span = oldest(round, false, OP_RESOLUTIONS);

	if (span.shelf)
		op_shelves_delete(&round->shelves, span.shelf, span.start);
	return span.shelf;
}

/* After a failure, deleting waits for the retry, unless the disk is too full for anything else. */
static void squeeze(struct round *round)
{
	const struct op_shelves *shelves = &round->shelves;

	while (op_shelves_bytes(shelves) > round->room) {
		bool stuck_for_good = shelves->cannot_write || !shelves->failed ||
				      op_shelves_bytes(shelves) > round->upkeep->max_disk;

		if (!(!shelves->cannot_write && thin_one(round)) && !drop_a_summary(round) &&
		    !(!shelves->cannot_write && coarsen_one(round)) &&
		    !(stuck_for_good && delete_one(round)))
			return;
	}
}

static size_t summary_rows(const struct round *round)
{
	return OP_MIN(round->upkeep->part_rows, (size_t)MAX_SUMMARY_ROWS);
}

static bool is_worth_a_summary(const struct round *round, struct op_stretch stretch)
{
	return op_stretch_bytes(stretch) >= summary_rows(round) * SUMMARY_WORTH;
}

static void drop_stale_summaries(struct round *round, struct op_shelf *shelf)
{
	const struct op_listing *listing = &shelf->listing;

	for (size_t i = listing->summaries.count; i--;) {
		struct op_stretch stretch = { shelf, 0, 0 };

		for (size_t start = 0; !stretch.end && start < listing->spans.count; start++)
			stretch = (struct op_stretch){
				shelf, start,
				op_summary_end(listing, &listing->summaries.at[i], start)
			};
		if (!stretch.end || !is_worth_a_summary(round, stretch))
			op_shelves_drop_summary(&round->shelves, shelf, i);
	}
}

static bool needs_summary(const struct round *round, struct op_stretch block)
{
	const struct op_listing *listing = &block.shelf->listing;
	struct traits traits = traits_of(block);

	/* The block that expiry is eating would be summarised anew every hour. */
	if (traits.stuck || traits.lean || (!block.start && span_at(block)->first > 1) ||
	    !is_worth_a_summary(round, block))
		return false;
	for (size_t i = 0; i < listing->summaries.count; i++)
		if (op_summary_end(listing, &listing->summaries.at[i], block.start) == block.end)
			return false;
	return true;
}

/* A block is the spans of `hours` aligned hours, once no more can join them. */
static void summarise_blocks(struct round *round, struct op_shelf *shelf, int64_t hours)
{
	const struct op_upkeep *upkeep = round->upkeep;
	const op_span_names *spans = &shelf->listing.spans;
	int64_t open =
		op_hour_of(upkeep->journal_end ? upkeep->journal_end : upkeep->now / OP_SECOND);

	for (struct op_stretch block = { shelf, 0, 0 }; block.end < spans->count;) {
		int64_t number = op_hour_of(spans->at[block.end].to) / hours;

		block.start = block.end;
		while (block.end < spans->count &&
		       op_hour_of(spans->at[block.end].to) / hours == number)
			block.end++;
		if (number < open / hours && needs_summary(round, block) && has_time(round))
			op_shelves_summarise(&round->shelves, block, summary_rows(round));
	}
}

static void summarise(struct round *round)
{
	for (size_t s = 0; s < round->shelves.all.count; s++) {
		struct op_shelf *shelf = &round->shelves.all.at[s];

		if (shelf->hands_off)
			continue;
		drop_stale_summaries(round, shelf);
		for (int64_t hours = 1; hours <= LONGEST_SUMMARY_HOURS; hours *= SUMMARY_STEP)
			summarise_blocks(round, shelf, hours);
	}
}

/* An eighth is held back for the ticks to come, and for a new span beside those it replaces. */
static uint64_t room_for_spans(const struct op_upkeep *upkeep, const struct op_folder *top)
{
	uint64_t usable = upkeep->max_disk / 8 * 7;

	if (!upkeep->max_disk)
		return UINT64_MAX;

	uint64_t taken = upkeep->image_bytes + op_log_bytes(top->fd);

	return usable - OP_MIN(taken, usable / 4 * 3);
}

static bool images_have_changed(struct op_upkeep *upkeep, const struct op_folder *top)
{
	struct timespec before = upkeep->images_changed;
	struct stat status;

	if (fstatat(top->fd, OP_KEPT_FOLDER, &status, AT_SYMLINK_NOFOLLOW))
		return false;
	upkeep->images_changed = status.st_mtim;
	return before.tv_sec != status.st_mtim.tv_sec || before.tv_nsec != status.st_mtim.tv_nsec;
}

static int64_t oldest_start(struct round *round)
{
	int64_t from = round->upkeep->now / OP_SECOND;

	for (struct op_stretch at = { 0 }; next(round, &at, false);)
		from = OP_MIN(from, span_at(at)->from);
	return round->upkeep->journal_end ? OP_MIN(from, round->upkeep->journal_end) : from;
}

static bool tidy(struct op_upkeep *upkeep, const struct op_folder *top, struct op_err *err)
{
	OP_AUTO_FOLDER struct op_folder samples = OP_NO_FOLDER;
	struct round round = { upkeep, .room = room_for_spans(upkeep, top),
			       .deadline = op_monotonic_now() + TIME_SLICE };
	int64_t hour = op_hour_of(upkeep->now / OP_SECOND);

	if (!op_folder_open(&samples, top, OP_SAMPLES_FOLDER, err))
		return false;
	upkeep->due = false;
	op_shelves_open(&round.shelves, upkeep, &samples, err);
	expire(&round);
	age(&round);
	summarise(&round);
	squeeze(&round);
	if (hour != upkeep->hour && !round.shelves.failed)
		op_evict_unused(top, oldest_start(&round) * OP_SECOND);
	upkeep->hour = hour;
	/* What could not be removed is no reason to look again at every tick. */
	upkeep->span_bytes = OP_MIN(op_shelves_bytes(&round.shelves), round.room);
	upkeep->due |= round.shelves.failed;
	op_shelves_close(&round.shelves);
	malloc_trim(0);
	return !round.shelves.failed;
}

bool op_upkeep_run(struct op_upkeep *upkeep, struct op_err *err)
{
	OP_AUTO_FOLDER struct op_folder top = OP_NO_FOLDER;

	if (!op_folder_open_path(&top, upkeep->session_dir, err))
		return false;
	if (images_have_changed(upkeep, &top) || upkeep->due)
		upkeep->image_bytes = op_evict_for_room(&top, upkeep->max_disk);
	if (!upkeep->due && upkeep->span_bytes <= room_for_spans(upkeep, &top) &&
	    upkeep->now < upkeep->next_expiry &&
	    upkeep->hour == op_hour_of(upkeep->now / OP_SECOND))
		return true;
	return tidy(upkeep, &top, err);
}
