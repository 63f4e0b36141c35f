/* Reading the rings as streams of records, and noticing what did not fit in them. */

#include <sys/epoll.h>

#include "daemon/backend/perf/perf.h"
#include "daemon/order.h"
#include "libop/clock.h"

/* One full ring only means that we ran late. This many in a row mean that we cannot keep up. */
#define OVERLOADED_AFTER 3
#define HEADS_AHEAD 16

static uint32_t type_of(struct op_cursor bytes)
{
	return op_take_u32(&bytes);
}

/* A sample starts with its event's id, and any other record ends with it. */
struct op_perf_counter *op_perf_counter_of(struct op_perf *perf,
					   const struct op_perf_stream *stream,
					   struct op_cursor bytes)
{
	uint32_t type = type_of(bytes);

	if (stream->first_counter == stream->last_counter ||
	    (stream->role == OP_RING_SWITCHES && type != PERF_RECORD_SAMPLE))
		return op_perf_counter_at(perf, stream->first_counter);
	op_take_bytes(&bytes, type == PERF_RECORD_SAMPLE ? 8 : bytes.left - 8);

	uint64_t id = op_take_u64(&bytes);
	op_id found = op_table_find(&perf->counters, &id);

	for (op_id each = stream->first_counter; !found && each;
	     each = op_perf_counter_at(perf, each)->next) {
		const uint64_t *later = op_perf_counter_at(perf, each)->later_ids;

		found = later[0] == id || later[1] == id ? each : 0;
	}

	return op_perf_counter_at(perf, found ? found : stream->first_counter);
}

static void note_throttle(struct op_perf_counter *counter, uint32_t type, int64_t time)
{
	if (type == PERF_RECORD_UNTHROTTLE && counter->throttled_since) {
		/* The kernel lets go at its next tick. Longer means that the task was off the CPU.
		 */
		uint64_t length =
			(uint64_t)OP_MIN(time - counter->throttled_since, OP_SECOND / 100);

		counter->throttled += length;
		counter->owed += length;
	}
	counter->throttled_since = type == PERF_RECORD_THROTTLE ? time : 0;
}

/* Makes the stream's record tell of what is not yet reported out of `total` losses. */
static bool report_losses(struct op_perf_stream *stream, uint64_t total)
{
	static const enum op_record_kind kinds[OP_RING_ROLES] = {
		[OP_RING_TASKS] = OP_RECORD_LOST_TRACK,
		[OP_RING_SAMPLES] = OP_RECORD_LOSS,
		[OP_RING_SWITCHES] = OP_RECORD_LOST_SWITCHES,
	};

	/* A wait whose sample is lost is still counted, by its switches. */
	if (total <= stream->lost_reported || stream->role == OP_RING_WAITS)
		return false;
	stream->record.kind = kinds[stream->role];
	stream->record.lost = total - stream->lost_reported;
	stream->lost_reported = total;
	return true;
}

/* The kernel tells of a loss only when it next writes, which may be late or never. So after the
 * last record of a ring that was full, we ask. */
static bool load_overflow(struct op_perf *perf, struct op_perf_stream *stream)
{
	uint64_t total = 0;

	stream->was_full = false;
	stream->record_size = 0;
	OP_EACH_COUNTER(id, perf, stream)
	total += op_perf_read(op_perf_counter_at(perf, id)).lost;
	return report_losses(stream, total);
}

static bool load_record(struct op_perf *perf, struct op_perf_stream *stream, struct op_cursor bytes)
{
	struct op_record *record = &stream->record;
	uint32_t type = type_of(bytes);
	struct op_perf_counter *counter = op_perf_counter_of(perf, stream, bytes);
	enum op_decoded decoded = op_perf_decode(&perf->layouts[counter->event], bytes, record);

	record->cpu = stream->cpu;
	stream->record_size = bytes.left;
	stream->source = (op_id)(counter - op_perf_counter_at(perf, 0));
	if (type == PERF_RECORD_THROTTLE || type == PERF_RECORD_UNTHROTTLE)
		note_throttle(counter, type, record->time);
	if (decoded == OP_DECODE_BAD && type == PERF_RECORD_SAMPLE) {
		record->kind = OP_RECORD_LOSS;
		record->lost = 1;
		return true;
	}
	if (decoded != OP_DECODED)
		return false;
	/* Also where the loss ends: waits that began within it may have ended within it. */
	if (type == PERF_RECORD_LOST && stream->role == OP_RING_SWITCHES) {
		record->kind = OP_RECORD_LOST_SWITCHES;
		return true;
	}
	if (type == PERF_RECORD_LOST)
		return report_losses(stream, stream->lost_by_records += record->lost);
	if (record->kind == OP_RECORD_SWITCH)
		stream->switches.excess += record->change.out && record->tid;
	if (counter->event == OP_PERF_WAKEUPS)
		stream->wakeups.excess++;
	if (type == PERF_RECORD_SAMPLE && counter->event > OP_PERF_TRACKER)
		return op_perf_interpret_wait(perf, counter->event, record);
	if (type == PERF_RECORD_SAMPLE) {
		record->sample.event = counter->event;
		if (perf->plan->events[counter->event].kind == OP_EVENT_CLOCK)
			record->sample.weight += counter->owed;
	}
	return true;
}

static const struct op_record *peek(void *self, unsigned index)
{
	struct op_perf *perf = self;
	struct op_perf_stream *stream = perf->busy.at[index];

	while (!stream->loaded) {
		struct op_cursor bytes = op_perf_peek(stream);

		if (!bytes.left) {
			if (!stream->was_full || !load_overflow(perf, stream))
				return NULL;
		} else if (!load_record(perf, stream, bytes)) {
			op_perf_pop(stream, bytes.left);
			continue;
		}
		stream->loaded = true;
	}
	if (stream->record.kind == OP_RECORD_SAMPLE) {
		uint64_t used = stream->ring.head - stream->ring.tail;

		stream->record.sample.overloaded =
			stream->crowded_drains >= OVERLOADED_AFTER && used > stream->ring.size / 2;
		stream->record.sample.may_wait = perf->rings_have_room;
	}
	return &stream->record;
}

static void pop(void *self, unsigned index)
{
	struct op_perf_stream *stream = ((struct op_perf *)self)->busy.at[index];

	if (stream->record.kind == OP_RECORD_SAMPLE)
		op_perf_counter_at(self, stream->source)->owed = 0;
	op_perf_pop(stream, stream->record_size);
	stream->loaded = false;
}

static bool all_tasks_ended(struct op_perf *perf)
{
	struct epoll_event ready[64];
	int count = epoll_wait(perf->epoll_fd, ready, OP_LENGTH(ready), 0);

	for (int i = 0; i < count; i++)
		if ((ready[i].events & EPOLLHUP) &&
		    !epoll_ctl(perf->epoll_fd, EPOLL_CTL_DEL, ready[i].data.fd, NULL))
			perf->live_counters--;
	return !perf->live_counters;
}

static void look_at_ring(struct op_perf *perf, struct op_perf_stream *stream,
			 uint64_t longest_record)
{
	struct op_ring *ring = &stream->ring;

	op_ring_look(ring);

	uint64_t used = ring->head - ring->tail;

	if (used > ring->size / 4 * 3 && (perf->backlog_full || !op_ring_has_stacks(stream->role)))
		perf->rings_have_room = false;
	if (perf->caught_up)
		stream->crowded_drains =
			used > ring->size / 8 * 7
				? OP_MIN(stream->crowded_drains + 1, OVERLOADED_AFTER)
				: 0;
	if (used && used + longest_record > ring->size)
		stream->was_full = true;
	perf->overflowed |= stream->was_full && stream->role == OP_RING_SAMPLES;
	if (used || stream->loaded || stream->was_full || stream->backlog.size)
		perf->busy.at[perf->busy.count++] = stream;
}

static void look_at_rings(struct op_perf *perf)
{
	uint64_t longest[OP_RING_ROLES];

	for (enum op_ring_role role = 0; role < OP_RING_ROLES; role++)
		longest[role] = op_perf_longest_record(perf, role);
	if (perf->busy.room < perf->streams.count) {
		perf->busy.room = perf->streams.count;
		perf->busy.at = op_realloc(perf->busy.at, perf->busy.room, sizeof(*perf->busy.at));
	}
	perf->busy.count = 0;
	perf->rings_have_room = true;
	for (size_t i = 0; i < perf->streams.count; i++) {
		if (i + HEADS_AHEAD < perf->streams.count)
			op_ring_fetch_head(&perf->streams.at[i + HEADS_AHEAD].ring);
		look_at_ring(perf, &perf->streams.at[i], longest[perf->streams.at[i].role]);
	}
}

/* True if that empties the ring. */
static bool take_settled_from(struct op_perf *perf, unsigned index, int64_t watermark,
			      const struct op_changing *changing, struct op_sink *sink)
{
	for (const struct op_record *record; (record = peek(perf, index)); pop(perf, index))
		if (record->kind != OP_RECORD_SAMPLE || record->time > watermark ||
		    op_changing_has(changing, record->pid) || !sink->accept(sink, record))
			return false;
	return true;
}

/* Ring by ring, takes the samples that need no order. That spares the merge, and keeps together
 * samples that are alike. Only the rings with more to give stay busy. */
static void take_settled(struct op_perf *perf, int64_t watermark, struct op_sink *sink)
{
	struct op_changing changing = { 0 };
	size_t kept = 0;

	/* The rings of tasks are the first. */
	for (unsigned i = 0; i < perf->busy.count; i++) {
		struct op_perf_stream *stream = perf->busy.at[i];

		if (i + 1 < perf->busy.count)
			op_ring_fetch(&perf->busy.at[i + 1]->ring);
		if (stream->role == OP_RING_TASKS)
			op_changing_add(&changing, stream);
		if (stream->role != OP_RING_SAMPLES ||
		    !take_settled_from(perf, i, watermark, &changing, sink))
			perf->busy.at[kept++] = stream;
	}
	perf->busy.count = kept;
}

bool op_perf_drain_until(struct op_perf *perf, int64_t watermark, struct op_sink *sink)
{
	look_at_rings(perf);
	take_settled(perf, watermark, sink);

	struct op_streams streams = { perf, (unsigned)perf->busy.count, peek, pop };

	perf->caught_up = op_order_merge(&streams, watermark, sink);
	if (!perf->caught_up) {
		op_perf_make_room(perf);
		return false;
	}
	perf->backlog_full = false;
	op_perf_pace_waits(perf, watermark);
	op_perf_fit_copy(perf, &sink->demand, watermark);
	return true;
}

enum op_drained op_perf_drain(void *self, struct op_sink *sink, struct op_err *err)
{
	struct op_perf *perf = self;
	bool ended = perf->plan->follow && all_tasks_ended(perf);

	(void)err;
	if (!op_perf_drain_until(perf, op_monotonic_now(), sink))
		return OP_DRAINED_SOME;
	return ended ? OP_DRAINED_ENDED : OP_DRAINED_ALL;
}
