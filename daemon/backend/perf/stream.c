/* Reading a ring as a stream of records, and noticing what did not fit in it. */
#include "daemon/backend/perf/perf.h"
#include "libop/clock.h"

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

const struct op_record *op_perf_first_record(struct op_perf *perf, struct op_perf_stream *stream)
{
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
			stream->crowded_drains >= OP_PERF_OVERLOADED_AFTER &&
			used > stream->ring.size / 2;
		stream->record.sample.may_wait = perf->rings_have_room;
	}
	return &stream->record;
}

void op_perf_drop_record(struct op_perf *perf, struct op_perf_stream *stream)
{
	if (stream->record.kind == OP_RECORD_SAMPLE)
		op_perf_counter_at(perf, stream->source)->owed = 0;
	op_perf_pop(stream, stream->record_size);
	stream->loaded = false;
}

static bool is_settled(const struct op_perf *perf, const struct op_record *record)
{
	return record && record->kind == OP_RECORD_SAMPLE && record->time <= perf->watermark &&
	       !op_changing_has(&perf->changing, record->pid);
}

void op_perf_take_settled(struct op_perf *perf, struct op_perf_stream *const *streams, size_t count,
			  struct op_sink *sink)
{
	for (size_t i = 0; i < count; i++) {
		if (!i)
			op_ring_fetch(&streams[i]->ring);
		if (i + 1 < count)
			op_ring_fetch(&streams[i + 1]->ring);
		while (is_settled(perf, op_perf_first_record(perf, streams[i])) &&
		       sink->accept(sink, &streams[i]->record))
			op_perf_drop_record(perf, streams[i]);
	}
}
