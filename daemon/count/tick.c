/* Filling and finishing a tick. */
#include "daemon/count/tick.h"

#include "libop/profile_copy.h"
#include "libop/table_ahead.h"

/* A large tick's tables are out of the caches, so a row's slot is fetched this many rows early. */
#define ROWS_AHEAD 16

struct op_tick *op_tick_create(uint64_t number, int64_t began, const char *host)
{
	struct op_tick *tick = op_alloc(1, sizeof(*tick));

	tick->profile = op_profile_create();
	tick->number = number;
	tick->began = began;
	tick->host = op_intern(tick->profile, host);
	op_table_init(&tick->fleeting, sizeof(uint32_t), sizeof(uint32_t));
	op_table_add(&tick->profile->slices, &(struct op_slice_row){ 0 });
	return tick;
}

void op_tick_destroy(struct op_tick *tick)
{
	if (!tick)
		return;
	for (size_t i = 0; i < tick->images.count; i++)
		op_image_release(tick->images.at[i]);
	free(tick->images.at);
	free(tick->scales.at);
	op_table_free(&tick->fleeting);
	op_profile_destroy(tick->profile);
	free(tick);
}

op_id op_tick_add_image(struct op_tick *tick, struct op_image *image)
{
	struct op_image_scratch *scratch = op_image_scratch(image);
	struct op_image_row stand_in = { .kind = OP_IMAGE_FILE };

	*OP_PUSH(&tick->images) = op_image_hold(image);
	memcpy(&stand_in.identity, &tick->images.count, sizeof(tick->images.count));
	scratch->tick = tick->number;
	scratch->id = op_table_add(&tick->profile->images, &stand_in);
	op_image_wanted(image);
	return scratch->id;
}

op_id op_tick_unknown_image(struct op_tick *tick)
{
	struct op_image_row row = { .path = op_intern(tick->profile, "[unknown]") };
	op_id id = op_table_add(&tick->profile->images, &row);

	if (id > tick->images.count)
		*OP_PUSH(&tick->images) = NULL;
	return id;
}

op_id op_tick_event(struct op_tick *tick, const struct op_event *event)
{
	bool timed = event->kind == OP_EVENT_CLOCK || event->kind == OP_EVENT_WAIT;
	struct op_event_row row = { .count = event->count, .mask = event->mask };

	row.name = op_intern(tick->profile, event->name);
	row.description = op_intern(tick->profile, event->description);
	row.unit = op_intern(tick->profile, timed ? "nanoseconds" : "events");

	op_id id = op_table_add(&tick->profile->events, &row);

	while (tick->scales.count <= id)
		*OP_PUSH(&tick->scales) = 0;
	return id;
}

void op_tick_add_gap(struct op_tick *tick, int64_t from, int64_t to, const char *reason,
		     const char *event, const struct op_cpus *cpus)
{
	OP_AUTO_FREE char *list = cpus ? op_cpus_text(cpus) : NULL;
	struct op_gap_row gap = { .from = from, .to = to, .host = tick->host };

	if (to <= from)
		return;
	gap.reason = op_intern(tick->profile, reason);
	gap.event = op_intern(tick->profile, event);
	gap.cpus = op_intern(tick->profile, list);
	op_table_add(&tick->profile->gaps, &gap);
}

/* A build starts thousands of processes, and nobody will ask for one of them by number. Without
 * that label their counts merge. */
static void drop_fleeting_pid(const struct op_tick *tick, struct op_copier *copier, op_id labels)
{
	const struct op_profile *from = tick->profile;
	const char *tgid = copier->labels[labels] ? NULL : op_label_value(from, labels, "tgid");
	uint32_t pid = tgid ? (uint32_t)strtoul(tgid, NULL, 10) : 0;
	op_id kept = 0;

	if (!tgid || !op_table_find(&tick->fleeting, &pid))
		return;
	for (op_id id = labels; id; id = op_label_at(from, id)->rest) {
		const char *key = op_text(from, op_label_at(from, id)->key);

		if (strcmp(key, "tgid") != 0)
			kept = op_add_label(copier->to, kept, key,
					    op_text(from, op_label_at(from, id)->value));
	}
	copier->labels[labels] = kept;
}

static void fetch_slot_for(const struct op_table *table, const void *key)
{
	op_table_fetch_slot(table, op_table_hash(table, key));
}

/* By frame id. The caller frees it. */
static bool *find_counted_frames(const struct op_profile *profile)
{
	bool *counted = op_alloc((size_t)profile->frames.count + 1, sizeof(*counted));

	OP_EACH(id, &profile->counts)
		counted[op_count_at(profile, id)->key.stack] = true;
	for (op_id id = profile->frames.count; id; id--)
		counted[op_frame_at(profile, id)->caller] |= counted[id];
	return counted;
}

/* In order, since then the id of a caller that is still to come can be foreseen. */
static void copy_frames(struct op_copier *copier)
{
	const struct op_profile *from = copier->from;
	OP_AUTO_FREE bool *counted = find_counted_frames(from);

	OP_EACH(id, &from->frames) {
		struct op_frame_row soon =
			*op_frame_at(from, OP_MIN(id + ROWS_AHEAD, from->frames.count));

		soon.caller = soon.caller < id ? copier->frames[soon.caller]
					       : soon.caller - id + copier->to->frames.count + 1;
		soon.image = copier->images[soon.image];
		fetch_slot_for(&copier->to->frames, &soon);
		if (counted[id])
			op_copy_stack(copier, id);
	}
}

static void fetch_count(const struct op_copier *copier, op_id id)
{
	struct op_count_key key =
		op_count_at(copier->from, OP_MIN(id, copier->from->counts.count))->key;

	key.image = copier->images[key.image];
	key.app = copier->images[key.app];
	key.event = copier->events[key.event];
	key.labels = copier->labels[key.labels];
	key.stack = copier->frames[key.stack];
	fetch_slot_for(&copier->to->counts, &key);
}

static void copy_counts(const struct op_tick *tick, struct op_copier *copier)
{
	OP_EACH(id, &tick->profile->counts) {
		struct op_count_row count = *op_count_at(tick->profile, id);
		double scale =
			count.key.event < tick->scales.count ? tick->scales.at[count.key.event] : 0;

		fetch_count(copier, id + ROWS_AHEAD);
		if (scale > 0)
			count.weight = (uint64_t)((double)count.weight * scale);
		drop_fleeting_pid(tick, copier, count.key.labels);
		op_copy_count(copier, &count);
	}
}

struct op_profile *op_tick_finish(const struct op_tick *tick, int64_t deadline)
{
	struct op_profile *profile = op_profile_create();
	struct op_slice_row slice = { .from = tick->from, .to = tick->to };
	OP_AUTO_COPIER struct op_copier copier;

	op_table_expect(&profile->frames, tick->profile->frames.count);
	op_table_expect(&profile->counts, tick->profile->counts.count);
	op_copier_init(&copier, profile, tick->profile);
	slice.host = op_copy_string(&copier, tick->host);
	copier.slices[OP_TICK_SLICE] = op_table_add(&profile->slices, &slice);
	for (size_t i = 0; i < tick->images.count; i++)
		if (tick->images.at[i])
			copier.images[i + 1] =
				op_image_describe(tick->images.at[i], deadline, profile);
	op_copy_context(&copier);
	copy_frames(&copier);
	copy_counts(tick, &copier);
	return profile;
}
