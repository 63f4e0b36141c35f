/* Merging streams: every record once, in order, and none past the watermark. */
#include "daemon/order.h"

#include "libop/memory.h"
#include "tests/unit/unit.h"

enum { STREAMS = 13, RECORDS = 40 };

struct bench {
	struct op_sink sink;
	struct op_record records[STREAMS][RECORDS];
	unsigned next[STREAMS], lengths[STREAMS];
	uint64_t seed;
	int64_t watermark, last_time;
	unsigned taken;
};

static const struct op_record *peek(void *self, unsigned stream)
{
	struct bench *bench = self;
	unsigned next = bench->next[stream];

	return next < bench->lengths[stream] ? &bench->records[stream][next] : NULL;
}

static void pop(void *self, unsigned stream)
{
	((struct bench *)self)->next[stream]++;
}

static bool accept_most(struct op_sink *sink, const struct op_record *record)
{
	struct bench *bench = (struct bench *)sink;

	assert_in_range(record->time, bench->last_time, bench->watermark);
	if (!random_below(&bench->seed, 10))
		return false;
	bench->last_time = record->time;
	bench->taken++;
	return true;
}

static unsigned count_up_to(const struct bench *bench, int64_t time)
{
	unsigned count = 0;

	for (unsigned stream = 0; stream < STREAMS; stream++)
		for (unsigned i = 0; i < bench->lengths[stream]; i++)
			count += bench->records[stream][i].time <= time;
	return count;
}

TEST(random_streams_with_a_sink_that_sometimes_declines)
{
	for (uint64_t round = 1; round <= 50; round++) {
		OP_AUTO_FREE struct bench *bench = op_alloc(1, sizeof(*bench));
		struct op_streams streams = { bench, STREAMS, peek, pop };

		bench->sink.accept = accept_most;
		bench->seed = round;
		for (unsigned stream = 0; stream < STREAMS; stream++) {
			int64_t time = 0;

			bench->lengths[stream] = random_below(&bench->seed, RECORDS);
			for (unsigned i = 0; i < RECORDS; i++)
				bench->records[stream][i].time = time +=
					random_below(&bench->seed, 9);
		}
		for (; bench->watermark < 10 * RECORDS; bench->watermark += 37) {
			while (!op_order_merge(&streams, bench->watermark, &bench->sink))
				continue;
			assert_int_equal(bench->taken, count_up_to(bench, bench->watermark));
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(random_streams_with_a_sink_that_sometimes_declines),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
