/* One thread cannot unwind for a large host. There, each of a crew of threads drains the rings of
 * some CPUs of one NUMA node, and runs on that node. They work only within a drain. */
#include <sched.h>

#include "daemon/backend/perf/perf.h"
#include "daemon/thread.h"

enum {
	STACKS_A_THREAD = 64000, /* in a second: about a third of what it can do */
	MOST_THREADS = 16,
	FEWEST_TO_SHARE = 32, /* samples, to be worth the wake-ups */
};

struct member {
	struct op_perf_crew *crew;
	struct op_cpus node;
	pthread_t thread;
	OP_ARRAY(struct op_perf_stream *) streams; /* for this drain */
	struct op_sink *sink;			   /* NULL once they are done */
};

struct op_perf_crew {
	struct op_perf *perf;
	unsigned count;
	struct member members[MOST_THREADS];

	struct op_monitor monitor;
	pthread_cond_t finished;
	unsigned working;
	bool stopping;
};

static uint64_t stacks_a_second_on_a_cpu(const struct op_perf *perf)
{
	uint64_t sum = 0;

	for (unsigned event = 0; event < perf->plan->event_count; event++)
		if (perf->attrs[event].sample_stack_user)
			sum += op_perf_expected_rate(perf, event);
	return sum;
}

/* Divides those of the node's CPUs that are `left` among new members, while there are any. */
static void cover(struct op_perf_crew *crew, const struct op_cpus *node, struct op_cpus *left)
{
	struct op_cpus mine = { 0 };

	for (size_t i = 0; i < OP_LENGTH(mine.bits); i++) {
		mine.bits[i] = node->bits[i] & left->bits[i];
		left->bits[i] &= ~mine.bits[i];
	}

	unsigned cpus = op_cpus_count(&mine), seen = 0;
	uint64_t needed = (cpus * stacks_a_second_on_a_cpu(crew->perf) - 1) / STACKS_A_THREAD + 1;
	unsigned threads = (unsigned)OP_MIN(needed, cpus);

	for (size_t i = 0; i < crew->perf->streams.count; i++) {
		struct op_perf_stream *stream = &crew->perf->streams.at[i];

		if (stream->role != OP_RING_SAMPLES || !op_cpus_has(&mine, stream->cpu))
			continue;
		stream->member = (crew->count + seen++ * threads / cpus) % MOST_THREADS;
		for (size_t word = 0; word < OP_LENGTH(node->bits); word++)
			crew->members[stream->member].node.bits[word] |= node->bits[word];
	}
	crew->count += threads;
}

static void divide(struct op_perf_crew *crew, const char *nodes_dir)
{
	OP_AUTO_FREE char *online = op_format("%s/online", nodes_dir);
	struct op_cpus nodes = { 0 }, cpus, left = crew->perf->plan->cpus;

	op_cpus_read(online, &nodes);
	OP_EACH_CPU(node, &nodes) {
		OP_AUTO_FREE char *list = op_format("%s/node%u/cpulist", nodes_dir, node);

		if (op_cpus_read(list, &cpus))
			cover(crew, &cpus, &left);
	}
	/* A kernel without NUMA lists none. */
	cover(crew, &crew->perf->plan->cpus, &left);
	crew->count = OP_MIN(crew->count, MOST_THREADS);
}

/* Within the CPUs that the daemon was given. */
static void move_to(const struct op_cpus *node)
{
	struct op_cpus cpus;

	if (sched_getaffinity(0, sizeof(cpus), (cpu_set_t *)&cpus))
		return;
	for (size_t i = 0; i < OP_LENGTH(cpus.bits); i++)
		cpus.bits[i] &= node->bits[i];
	if (op_cpus_count(&cpus))
		sched_setaffinity(0, sizeof(cpus), (const cpu_set_t *)&cpus);
}

static bool await_work(struct member *member)
{
	struct op_perf_crew *crew = member->crew;

	OP_HOLD(&crew->monitor);
	while (!member->sink && !crew->stopping)
		op_monitor_wait(&crew->monitor, OP_FOR_EVER);
	return !crew->stopping;
}

static void finish_work(struct member *member)
{
	struct op_perf_crew *crew = member->crew;

	OP_HOLD(&crew->monitor);
	member->sink = NULL;
	if (!--crew->working)
		pthread_cond_signal(&crew->finished);
}

static void *work(void *self)
{
	struct member *member = self;

	op_thread_be_prompt();
	move_to(&member->node);
	for (; await_work(member); finish_work(member))
		op_perf_take_settled(member->crew->perf, member->streams.at, member->streams.count,
				     member->sink);
	return NULL;
}

struct op_perf_crew *op_perf_crew_create(struct op_perf *perf, const char *nodes_dir)
{
	unsigned cpus = op_cpus_count(&perf->plan->cpus);

	if (cpus < 2 || cpus * stacks_a_second_on_a_cpu(perf) <= STACKS_A_THREAD)
		return NULL;

	struct op_perf_crew *crew = op_alloc(1, sizeof(*crew));

	crew->perf = perf;
	op_monitor_init(&crew->monitor);
	pthread_cond_init(&crew->finished, NULL);
	divide(crew, nodes_dir);
	for (unsigned i = 0; i < crew->count; i++) {
		crew->members[i].crew = crew;
		crew->members[i].thread = op_thread_start("opd-unwind", work, &crew->members[i]);
	}
	return crew;
}

static void ask_to_stop(struct op_perf_crew *crew)
{
	OP_HOLD(&crew->monitor);
	crew->stopping = true;
	op_monitor_tell(&crew->monitor);
}

void op_perf_crew_destroy(struct op_perf_crew *crew)
{
	if (!crew)
		return;
	ask_to_stop(crew);
	for (unsigned i = 0; i < crew->count; i++) {
		pthread_join(crew->members[i].thread, NULL);
		free(crew->members[i].streams.at);
	}
	free(crew);
}

static void run_members(struct op_perf_crew *crew, struct op_sink *const *sinks)
{
	OP_HOLD(&crew->monitor);
	for (unsigned i = 0; i < crew->count; i++) {
		crew->members[i].sink = crew->members[i].streams.count ? sinks[i] : NULL;
		crew->working += crew->members[i].streams.count != 0;
	}
	op_monitor_tell(&crew->monitor);
	while (crew->working)
		pthread_cond_wait(&crew->finished, &crew->monitor.lock);
}

bool op_perf_crew_take_settled(struct op_perf_crew *crew, struct op_perf_stream *const *streams,
			       size_t count, struct op_sink *sink)
{
	struct op_sink *sinks[MOST_THREADS] = { 0 };
	uint64_t bytes = 0;

	for (unsigned i = 0; i < crew->count; i++)
		crew->members[i].streams.count = 0;
	for (size_t i = 0; i < count; i++) {
		*OP_PUSH(&crew->members[streams[i]->member].streams) = streams[i];
		bytes += streams[i]->ring.head - streams[i]->ring.tail + streams[i]->backlog.size;
	}
	if (!sink->share || count < 2 ||
	    bytes < FEWEST_TO_SHARE * op_perf_longest_record(crew->perf, OP_RING_SAMPLES))
		return false;
	for (unsigned i = 0; i < crew->count; i++)
		if (!(sinks[i] = sink->share(sink, i)))
			return false;
	run_members(crew, sinks);
	sink->gather(sink);
	return true;
}
