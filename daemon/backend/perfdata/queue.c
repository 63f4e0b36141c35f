/* Holds a recording's records until their order is certain. */
#include "daemon/backend/perfdata/queue.h"

/* Past this, in a file without rounds, the older half goes whatever may follow. */
#define MAX_BYTES ((size_t)512 << 20)

static int by_time(const void *left, const void *right)
{
	const struct op_queued *a = left, *b = right;

	if (a->time != b->time)
		return a->time < b->time ? -1 : 1;
	return (a->arrival > b->arrival) - (a->arrival < b->arrival);
}

static void release(struct op_perfdata_queue *queue, int64_t until, size_t at_most)
{
	struct op_queued *records = queue->records.at;

	if (!queue->records.count)
		return;
	qsort(records, queue->records.count, sizeof(*records), by_time);
	while (queue->ready < at_most && records[queue->ready].time <= until)
		queue->ready++;
	for (size_t i = 0; !queue->first_time && i < queue->records.count; i++)
		queue->first_time = records[i].time;
}

void op_perfdata_queue_add(struct op_perfdata_queue *queue, int64_t time, struct op_cursor record)
{
	struct op_queued *queued = OP_PUSH(&queue->records);

	*queued = (struct op_queued){ time, queue->arrivals++, op_realloc(NULL, record.left, 1),
				      record.left };
	memcpy(queued->bytes, record.at, record.left);
	queue->bytes += record.left + 2 * sizeof(*queued);
	queue->latest = OP_MAX(queue->latest, time);
	if (queue->bytes > MAX_BYTES)
		release(queue, INT64_MAX, queue->records.count / 2);
}

void op_perfdata_queue_end_round(struct op_perfdata_queue *queue)
{
	if (queue->latest_of_last_round)
		release(queue, queue->latest_of_last_round, queue->records.count);
	queue->latest_of_last_round = queue->latest;
}

void op_perfdata_queue_end(struct op_perfdata_queue *queue)
{
	release(queue, INT64_MAX, queue->records.count);
}

const struct op_queued *op_perfdata_queue_peek(const struct op_perfdata_queue *queue)
{
	return queue->next < queue->ready ? &queue->records.at[queue->next] : NULL;
}

void op_perfdata_queue_pop(struct op_perfdata_queue *queue)
{
	struct op_queued *records = queue->records.at;

	queue->bytes -= records[queue->next].size + 2 * sizeof(*records);
	free(records[queue->next++].bytes);
	if (queue->next < queue->ready)
		return;
	queue->records.count -= queue->ready;
	memmove(records, records + queue->ready, queue->records.count * sizeof(*records));
	queue->next = queue->ready = 0;
}

void op_perfdata_queue_free(struct op_perfdata_queue *queue)
{
	for (size_t i = queue->next; i < queue->records.count; i++)
		free(queue->records.at[i].bytes);
	free(queue->records.at);
}
