/* How many samples a second one core merges, unwinds and counts, for 256 CPUs and 10,000 processes.
 * The stacks are this program's own, through qsort. Usage: unwind_rate SESSION-DIR SAMPLES
 * Prints the rate, the mean depth, and the percentage of whole stacks. */
#include <ucontext.h>
#include <unistd.h>

#include "daemon/backend/perf/decode.h"
#include "daemon/count/attribute.h"
#include "daemon/order.h"
#include "libop/clock.h"

enum { CPUS = 256, PROCESSES = 10000, CAPTURES = 512, FIRST_PID = 100 };

static struct capture {
	uint64_t registers[4];
	struct op_buffer stack;
	struct op_sample sample;
} captures[CAPTURES];

static unsigned captured;
static volatile unsigned sink;
static const char *stack_top;
static struct op_record *heads; /* by CPU */
static uint64_t seed = 1;

static unsigned pick(unsigned bound)
{
	seed = seed * UINT64_C(6364136223846793005) + 1;
	return (unsigned)((seed >> 32) * bound >> 32);
}

__attribute__((noinline)) static int capture(const void *a, const void *b)
{
	struct capture *next = &captures[captured];
	ucontext_t context;

	getcontext(&context);
#if defined(__aarch64__)
	const mcontext_t *m = &context.uc_mcontext;
	uint64_t mask = UINT64_C(15) << 29, values[] = { m->regs[29], m->regs[30], m->sp, m->pc };
#else
	const greg_t *r = context.uc_mcontext.gregs;
	uint64_t mask = 0x1c2, values[] = { r[REG_RBX], r[REG_RBP], r[REG_RSP], r[REG_RIP] };
#endif
	memcpy(next->registers, values, sizeof(values));
	// NOLINTNEXTLINE(performance-no-int-to-ptr): it is our own stack pointer
	op_put(&next->stack, (const void *)values[2], (uintptr_t)stack_top - values[2]);
	next->sample = (struct op_sample){
		.may_wait = true,
		.pc = { values[3] },
		.weight = 1,
		.user = { .machine = OP_THIS_MACHINE,
			  .register_mask = mask,
			  .registers = op_cursor_over(next->registers, sizeof(values)),
			  .stack = op_cursor_over(next->stack.bytes, next->stack.size) },
	};
	return (a > b) - (a < b);
}

/* Two places call the next level, so the stacks differ. */
__attribute__((noinline)) static void descend(unsigned levels)
{
	int pair[2] = { 0 };

	if (!levels) {
		qsort(pair, 2, sizeof(*pair), capture);
	} else if (pick(2)) {
		descend(levels - 1);
		sink = 1;
	} else {
		descend(levels - 1);
		sink += 2;
	}
}

static void start_processes(struct op_sink *to)
{
	struct op_snapshot own;

	op_procfs_snapshot(getpid(), &own);
	for (size_t i = 0; i < own.maps.count; i++)
		to->accept(to, &(struct op_record){ OP_RECORD_MAP, .pid = 1, .tid = 1,
						    .map = own.maps.at[i] });
	op_snapshot_free(&own);
	for (uint32_t pid = FIRST_PID; pid < FIRST_PID + PROCESSES; pid++)
		to->accept(to, &(struct op_record){ OP_RECORD_FORK, .pid = pid, .tid = pid,
						    .parent = { 1, 1 } });
}

static const struct op_record *peek(void *self, unsigned cpu)
{
	(void)self;
	return &heads[cpu];
}

/* A CPU changes process about every tenth sample, and a process has 16 stacks. */
static void pop(void *self, unsigned cpu)
{
	struct op_record *head = &heads[cpu];

	(void)self;
	if (!head->pid || !pick(10))
		head->pid = head->tid = FIRST_PID + pick(PROCESSES);
	head->time += CPUS;
	head->sample = captures[(head->pid * 16 + pick(16)) % CAPTURES].sample;
}

static void print_quality(const struct op_profile *profile)
{
	uint64_t samples = 0, frames = 0, whole = 0;

	OP_EACH(id, &profile->counts) {
		const struct op_count_row *count = op_count_at(profile, id);

		samples += count->samples;
		whole += op_stack_end_of(profile, count->key.stack) == OP_STACK_WHOLE
				 ? count->samples
				 : 0;
		for (op_id at = count->key.stack; at; at = op_frame_at(profile, at)->caller)
			frames += count->samples;
	}
	printf("%.0f %.1f\n", (double)frames / (double)samples,
	       100.0 * (double)whole / (double)samples);
}

int main(int argc, char **argv)
{
	static struct op_attributor attributor;
	OP_AUTO_SETTINGS struct op_settings settings;
	struct op_event event = { .name = "cpu-clock" };
	struct op_plan plan = { &settings, argv[1], &event, 1, .has_stacks = true };
	const struct op_streams streams = { NULL, CPUS, peek, pop };

	op_settings_init(&settings);
	if (argc != 3)
		return EXIT_FAILURE;
	heads = op_alloc(CPUS, sizeof(*heads));
	stack_top = (const char *)argv;
	for (; captured < CAPTURES; captured++)
		descend(8 + pick(16));
	op_attributor_init(&attributor, &plan, "bench", 0);
	start_processes(&attributor.sink);
	for (unsigned cpu = 0; cpu < CPUS; cpu++) {
		heads[cpu] = (struct op_record){ .time = cpu, .cpu = cpu };
		pop(NULL, cpu);
	}

	int64_t began = op_clock(CLOCK_THREAD_CPUTIME_ID);

	while (!op_order_merge(&streams, strtol(argv[2], NULL, 10), &attributor.sink))
		usleep(1000);
	printf("%.0f ", (double)attributor.ledger.entered * OP_SECOND /
				(double)(op_clock(CLOCK_THREAD_CPUTIME_ID) - began));
	print_quality(attributor.tick->profile);
	op_attributor_free(&attributor);
	return EXIT_SUCCESS;
}
