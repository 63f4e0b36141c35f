/* Holds a recording's records until their order is certain. */
#include "daemon/backend/perfdata/queue.h"

#include "daemon/order.h"

/* Past this, in a file without rounds, everything goes whatever may follow. */
#define MAX_BYTES ((size_t)1 << 30)
#define WORTH_REUSING ((size_t)64 << 10)

struct op_perfdata_run {
	struct op_buffer bytes;
	size_t used; /* up to the end of `first` */
	int64_t last_time;
	bool has_first;
	struct op_record first;
};

static void release(struct op_perfdata_queue *queue, int64_t watermark)
{
	queue->watermark = watermark;
	queue->has_ready = true;
	queue->last_run_is_open = false;
}

static struct op_perfdata_run *open_run(struct op_perfdata_queue *queue)
{
	struct op_perfdata_run *run = op_alloc(1, sizeof(*run));

	if (queue->spare_count)
		run->bytes = queue->spares[--queue->spare_count];
	*OP_PUSH(&queue->runs) = run;
	queue->last_run_is_open = true;
	queue->bytes += sizeof(*run);
	return run;
}

void op_perfdata_queue_add(struct op_perfdata_queue *queue, int64_t first, int64_t last,
			   struct op_cursor records)
{
	struct op_perfdata_run *run =
		queue->last_run_is_open ? queue->runs.at[queue->runs.count - 1] : NULL;

	if (!run || first < run->last_time)
		run = open_run(queue);
	op_put(&run->bytes, records.at, records.left);
	run->last_time = last;
	queue->bytes += records.left;
	queue->latest = OP_MAX(queue->latest, last);
	if (first && (!queue->first_time || first < queue->first_time))
		queue->first_time = first;
	if (queue->bytes > MAX_BYTES)
		release(queue, INT64_MAX);
}

void op_perfdata_queue_end_round(struct op_perfdata_queue *queue)
{
	if (queue->latest_of_last_round)
		release(queue, queue->latest_of_last_round);
	queue->latest_of_last_round = queue->latest;
}

void op_perfdata_queue_end(struct op_perfdata_queue *queue)
{
	release(queue, INT64_MAX);
}

__attribute__((flatten)) static const struct op_record *peek(void *self, unsigned stream)
{
	struct op_perfdata_queue *queue = self;
	struct op_perfdata_run *run = queue->runs.at[stream];

	while (!run->has_first) {
		struct op_cursor rest =
			op_cursor_over(run->bytes.bytes + run->used, run->bytes.size - run->used);
		struct op_perfdata_record raw;

		if (!op_perfdata_take(&rest, &raw))
			return NULL;
		run->used += raw.whole.left;
		run->has_first = queue->decode(queue->context, &raw, &run->first);
	}
	return &run->first;
}

static void pop(void *self, unsigned stream)
{
	((struct op_perfdata_queue *)self)->runs.at[stream]->has_first = false;
}

static void free_run(struct op_perfdata_queue *queue, struct op_perfdata_run *run)
{
	queue->bytes -= sizeof(*run) + run->bytes.size;
	run->bytes.size = 0;
	if (queue->spare_count < OP_LENGTH(queue->spares) && run->bytes.room >= WORTH_REUSING)
		queue->spares[queue->spare_count++] = run->bytes;
	else
		op_buffer_free(&run->bytes);
	free(run);
}

bool op_perfdata_queue_deliver(struct op_perfdata_queue *queue, struct op_sink *sink)
{
	struct op_streams streams = { queue, queue->runs.count, peek, pop };
	size_t kept = 0;

	if (!op_order_merge(&streams, queue->watermark, sink))
		return false;
	for (size_t i = 0; i < queue->runs.count; i++) {
		if (queue->runs.at[i]->has_first)
			queue->runs.at[kept++] = queue->runs.at[i];
		else
			free_run(queue, queue->runs.at[i]);
	}
	queue->runs.count = kept;
	queue->has_ready = false;
	return true;
}

void op_perfdata_queue_free(struct op_perfdata_queue *queue)
{
	for (size_t i = 0; i < queue->runs.count; i++)
		free_run(queue, queue->runs.at[i]);
	free(queue->runs.at);
	while (queue->spare_count)
		op_buffer_free(&queue->spares[--queue->spare_count]);
}
