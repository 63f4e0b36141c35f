/* While a sample waits for an unwind table, all later ones wait too, and a ring holds few: each
 * reserves the whole copy of its stack. So they move to the heap, without the unused part. */
#include "daemon/backend/perf/perf.h"

#define LARGEST_BACKLOG (UINT64_C(16) << 20)

/* The stack ends each of our samples: the size reserved, the bytes, and the size copied. */
static void put_compact(struct op_buffer *out, struct op_cursor bytes, struct op_cursor stack)
{
	size_t start = out->size, before = (size_t)(stack.at - bytes.at) - sizeof(uint64_t);
	/* Always more than was copied, since an equal size means that the stack goes on. */
	size_t reserved = (stack.left | 7) + 1;
	struct perf_event_header header;

	op_put(out, bytes.at, before);
	op_put_u64(out, reserved);
	op_put(out, stack.at, reserved);
	op_put_u64(out, stack.left);
	memcpy(&header, bytes.at, sizeof(header));
	header.size = (uint16_t)(out->size - start);
	memcpy(out->bytes + start, &header, sizeof(header));
}

static void move_record(struct op_perf *perf, struct op_perf_stream *stream, struct op_cursor bytes)
{
	const struct op_perf_counter *counter = op_perf_counter_of(perf, stream, bytes);
	struct op_record record;

	if (op_perf_decode(&perf->layouts[counter->event], bytes, &record) == OP_DECODED &&
	    record.kind == OP_RECORD_SAMPLE && record.sample.user.stack.at &&
	    !record.sample.user.stack_goes_on)
		put_compact(&stream->backlog, bytes, record.sample.user.stack);
	else
		op_put(&stream->backlog, bytes.at, bytes.left);
	op_ring_pop(&stream->ring, bytes.left);
}

static void drop_consumed(struct op_perf_stream *stream)
{
	struct op_buffer *backlog = &stream->backlog;

	/* Not for a little, or each step through a long backlog would move all of it. */
	if (stream->consumed <= backlog->size / 4)
		return;
	backlog->size -= stream->consumed;
	memmove(backlog->bytes, backlog->bytes + stream->consumed, backlog->size);
	stream->consumed = 0;
}

void op_perf_make_room(struct op_perf *perf)
{
	uint64_t cap = perf->plan->settings->max_memory;
	uint64_t limit = cap ? OP_MIN(cap / 16, LARGEST_BACKLOG) : LARGEST_BACKLOG, total = 0;

	for (size_t i = 0; i < perf->streams.count; i++)
		total += perf->streams.at[i].backlog.size - perf->streams.at[i].consumed;
	for (size_t i = 0; i < perf->streams.count && total < limit; i++) {
		struct op_perf_stream *stream = &perf->streams.at[i];
		struct op_cursor bytes;

		if (!op_ring_has_stacks(stream->role) ||
		    stream->ring.head - stream->ring.tail < stream->ring.size / 4)
			continue;
		/* A sample points into the bytes that are about to move. */
		stream->loaded &= stream->record.kind != OP_RECORD_SAMPLE;
		drop_consumed(stream);
		while (total < limit && (bytes = op_ring_peek(&stream->ring)).left) {
			total -= stream->backlog.size;
			move_record(perf, stream, bytes);
			total += stream->backlog.size;
		}
	}
	perf->backlog_full = total >= limit;
}

struct op_cursor op_perf_peek(struct op_perf_stream *stream)
{
	struct perf_event_header header;

	if (!stream->backlog.size)
		return op_ring_peek(&stream->ring);
	memcpy(&header, stream->backlog.bytes + stream->consumed, sizeof(header));
	return op_cursor_over(stream->backlog.bytes + stream->consumed, header.size);
}

void op_perf_pop(struct op_perf_stream *stream, size_t size)
{
	if (!stream->backlog.size) {
		op_ring_pop(&stream->ring, size);
		return;
	}
	stream->consumed += size;
	if (stream->consumed < stream->backlog.size)
		return;
	op_buffer_free(&stream->backlog);
	stream->consumed = 0;
}
