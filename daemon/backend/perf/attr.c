/* What the kernel is asked for: each event's attributes, and the rings' sizes. */
#include <inttypes.h>
#include <unistd.h>

#include "daemon/backend/perf/perf.h"
#include "libop/clock.h"
#include "libop/file.h"

#define KIB UINT64_C(1024)
#define FORMAT_LOST (1 << 4)
#define SHORTEST_CLOCK_PERIOD 10000 /* the kernel's timer goes no faster */
#define DEFAULT_STACK_BYTES (32 * KIB)

#if defined(__x86_64__)
#define USER_REGISTERS UINT64_C(0xff01ff) /* ax to ip, and r8 to r15 */
#else
#define USER_REGISTERS UINT64_C(0x1ffffffff) /* x0 to x30, sp and pc */
#endif

/* Headers before Linux 5.1 have no name for the flag `ksymbol`. */
#define KSYMBOL_FLAG (UINT64_C(1) << 29)

static uint64_t *flags_of(struct perf_event_attr *attr)
{
	return (uint64_t *)((char *)&attr->read_format + sizeof(attr->read_format));
}

static bool set_ksymbol(struct perf_event_attr *attr, bool on)
{
	uint64_t before, after;

	memcpy(&before, flags_of(attr), sizeof(before));
	after = on ? before | KSYMBOL_FLAG : before & ~KSYMBOL_FLAG;
	memcpy(flags_of(attr), &after, sizeof(after));
	return before != after;
}

static struct perf_event_attr common_attr(const struct op_plan *plan)
{
	return (struct perf_event_attr){
		.size = sizeof(struct perf_event_attr),
		.sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME,
		.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING |
			       FORMAT_LOST,
		.disabled = 1,
		.inherit = plan->follow != 0,
		.enable_on_exec = plan->after_exec,
		.sample_id_all = 1,
		.watermark = 1,
		.use_clockid = 1,
		.clockid = CLOCK_MONOTONIC,
	};
}

static struct perf_event_attr tracker_attr(const struct op_plan *plan)
{
	struct perf_event_attr attr = common_attr(plan);

	attr.type = PERF_TYPE_SOFTWARE;
	attr.config = PERF_COUNT_SW_DUMMY;
	attr.sample_period = 1;
	attr.exclude_kernel = attr.exclude_hv = 1;
	attr.mmap = attr.mmap2 = attr.comm = attr.comm_exec = attr.task = 1;
	set_ksymbol(&attr, !plan->kernel_denied);
	return attr;
}

static uint64_t allowed_rate(struct op_plan *plan, const struct op_event *event, uint64_t wanted)
{
	long long limit;

	if (!op_read_number("/proc/sys/kernel/perf_event_max_sample_rate", &limit) || limit < 1 ||
	    wanted <= (uint64_t)limit)
		return wanted;
	op_note(&plan->warnings,
		"%s is sampled at %lld Hz, not %" PRIu64 ", because of the kernel's rate limit; "
		"weights allow for it. To lift it: sysctl "
		"kernel.perf_event_max_sample_rate=%" PRIu64,
		event->name, limit, wanted, 2 * wanted);
	return (uint64_t)limit;
}

static void set_period(struct op_plan *plan, const struct op_event *event,
		       struct perf_event_attr *attr)
{
	if (event->kind == OP_EVENT_CLOCK) {
		uint64_t period = event->count ? event->count : OP_SECOND / plan->settings->rate;
		uint64_t wanted = OP_SECOND / period, rate = allowed_rate(plan, event, wanted);

		attr->sample_period = rate < wanted ? OP_SECOND / rate : period;
		attr->sample_period = OP_MAX(attr->sample_period, SHORTEST_CLOCK_PERIOD);
	} else if (event->count) {
		/* Without PERF_SAMPLE_PERIOD, which makes a software event ignore its period. */
		attr->sample_period = event->count;
	} else {
		attr->freq = 1;
		attr->sample_freq = allowed_rate(plan, event, plan->settings->rate);
		attr->sample_type |= PERF_SAMPLE_PERIOD;
	}
}

static void ask_for_stacks(const struct op_settings *settings, struct perf_event_attr *attr)
{
	long long deepest = 127;

	op_read_number("/proc/sys/kernel/perf_event_max_stack", &deepest);
	attr->sample_type |= PERF_SAMPLE_CALLCHAIN;
	attr->sample_max_stack = (uint16_t)OP_MIN((long long)settings->callgraph, deepest);
	if (settings->unwind == OP_UNWIND_FP)
		return;
	attr->sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
	attr->sample_regs_user = USER_REGISTERS;
	attr->sample_stack_user = (uint32_t)OP_MIN(
		settings->stack_bytes ? settings->stack_bytes & ~UINT64_C(7) : DEFAULT_STACK_BYTES,
		65528);
}

bool op_perf_choose_attrs(struct op_perf *perf, struct op_err *err)
{
	struct op_plan *plan = perf->plan;

	perf->attrs[OP_PERF_TRACKER] = tracker_attr(plan);
	for (unsigned i = 0; i < plan->event_count; i++) {
		const struct op_event *event = &plan->events[i];
		struct perf_event_attr *attr = &perf->attrs[i];

		if (plan->kernel_denied && !event->user)
			return op_fail(
				err, 0, "run as root, or: sysctl kernel.perf_event_paranoid=1",
				"%s is asked for in the kernel only, which you may not sample",
				event->name);
		*attr = common_attr(plan);
		attr->sample_type |= PERF_SAMPLE_IP;
		attr->exclude_kernel = attr->exclude_hv = !event->kernel || plan->kernel_denied;
		attr->exclude_user = !event->user;
		/* Only the clocks run on an idle CPU, and some PMUs refuse the flag. */
		attr->exclude_idle = event->kind == OP_EVENT_CLOCK && !plan->settings->idle;
		set_period(plan, event, attr);
		if (plan->settings->callgraph)
			ask_for_stacks(plan->settings, attr);
	}
	for (unsigned i = 0; i <= OP_PERF_TRACKER; i++)
		perf->layouts[i] = op_perf_layout_of(&perf->attrs[i], OP_THIS_MACHINE);
	return true;
}

bool op_perf_drop_feature(struct perf_event_attr *attr)
{
	if (attr->read_format & FORMAT_LOST) {
		attr->read_format &= ~(uint64_t)FORMAT_LOST;
		return true;
	}
	return set_ksymbol(attr, false);
}

static uint64_t whole_pages(uint64_t bytes)
{
	uint64_t size = (uint64_t)sysconf(_SC_PAGESIZE);

	while (size < bytes)
		size *= 2;
	return size;
}

void op_perf_choose_ring_sizes(struct op_perf *perf)
{
	const struct op_plan *plan = perf->plan;
	uint64_t each_second = 0, longest = 0;

	for (unsigned i = 0; i < plan->event_count; i++) {
		const struct perf_event_attr *attr = &perf->attrs[i];
		bool timed = plan->events[i].kind == OP_EVENT_CLOCK;
		uint64_t rate = timed ? OP_SECOND / attr->sample_period : plan->settings->rate;
		uint64_t record = 48 + attr->sample_stack_user + (attr->sample_max_stack ? 400 : 0);

		longest = OP_MAX(longest, record);
		each_second += record * (timed || attr->freq ? rate : 10000);
	}

	/* Two seconds' worth, within reason. */
	uint64_t automatic = OP_MIN(OP_MAX(2 * each_second, 64 * KIB), 4096 * KIB);
	uint64_t asked = plan->settings->buffer_size ? plan->settings->buffer_size
						     : plan->settings->cpu_buffer_size * longest;

	perf->sample_ring_size = whole_pages(asked ? asked : automatic);
	/* Room at least for two records with the longest path. A plain user's rings take under
	 * half of the usual allowance, which that user's other tools need too. */
	perf->tracker_ring_size = whole_pages(geteuid() ? 64 * KIB : 256 * KIB);
	if (plan->settings->buffer_size)
		perf->tracker_ring_size =
			OP_MIN(perf->tracker_ring_size,
			       whole_pages(OP_MAX(perf->sample_ring_size, 16 * KIB)));
}
