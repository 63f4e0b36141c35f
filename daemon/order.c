/* A merge by a binary heap of the streams' first records. */
#include "daemon/order.h"

#include "libop/memory.h"

struct head {
	const struct op_record *record;
	int64_t time;
	unsigned stream;
};

static bool earlier(const struct head *a, const struct head *b)
{
	return a->time < b->time || (a->time == b->time && a->stream < b->stream);
}

static void sift_down(struct head *heap, size_t count, size_t at)
{
	struct head moving = heap[at];

	for (size_t child; (child = 2 * at + 1) < count; at = child) {
		if (child + 1 < count && earlier(&heap[child + 1], &heap[child]))
			child++;
		if (!earlier(&heap[child], &moving))
			break;
		heap[at] = heap[child];
	}
	heap[at] = moving;
}

static bool load(const struct op_streams *streams, unsigned stream, int64_t watermark,
		 struct head *head)
{
	const struct op_record *record = streams->peek(streams->self, stream);

	if (!record || record->time > watermark)
		return false;
	*head = (struct head){ record, record->time, stream };
	return true;
}

bool op_order_merge(const struct op_streams *streams, int64_t watermark, struct op_sink *sink)
{
	OP_AUTO_FREE struct head *heap = op_realloc(NULL, streams->count, sizeof(*heap));
	size_t count = 0;

	for (unsigned stream = 0; stream < streams->count; stream++)
		count += load(streams, stream, watermark, &heap[count]);
	for (size_t at = count / 2; at-- > 0;)
		sift_down(heap, count, at);
	while (count) {
		if (!sink->accept(sink, heap->record))
			return false;
		streams->pop(streams->self, heap->stream);
		if (!load(streams, heap->stream, watermark, heap))
			*heap = heap[--count];
		sift_down(heap, count, 0);
	}
	return true;
}
