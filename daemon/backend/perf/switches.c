/* The kernel's side of --waits. A switch costs a few words, so all are recorded. A sample of one
 * costs a stack, so a CPU that switches very often changes over to sampling only some. */
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/timerfd.h>

#include "daemon/backend/perf/perf.h"
#include "libop/clock.h"
#include "libop/file.h"

/* For one CPU: switches a second that are all sampled, and the samples a second past that;
 * wake-ups a second that are recorded; and how long a burst above either may be. */
enum { FULL_RATE = 5000, THINNED_RATE = 997, WAKEUP_RATE = 20000 };

#define BURST_SECONDS 0.1
#define WAIT_STACK_BYTES 16384
#define CALM_CHECK (100 * OP_MILLISECOND)

/* A tracepoint numbers tasks as the first pid namespace does. */
static bool shares_kernel_pids(void)
{
	const ino_t first_namespace = 0xeffffffc;
	struct stat namespace;

	return stat("/proc/self/ns/pid", &namespace) || namespace.st_ino == first_namespace;
}

static void choose_wakeups(struct op_perf *perf)
{
	struct perf_event_attr *attr = &perf->attrs[OP_PERF_WAKEUPS];
	struct op_event event;
	struct op_err ignored;

	if (!shares_kernel_pids() || !op_event_resolve("sched:sched_wakeup", &event, &ignored) ||
	    !op_tracepoint_field("sched", "sched_wakeup", "pid_t pid", &perf->woken_offset)) {
		op_perf_do_without_wakeups(perf);
		return;
	}
	*attr = op_perf_common_attr(perf->plan);
	attr->type = PERF_TYPE_TRACEPOINT;
	attr->config = event.codes[0].config;
	attr->sample_period = 1;
	attr->sample_type |= PERF_SAMPLE_RAW;
	attr->inherit = attr->enable_on_exec = 0;
	attr->disabled = !perf->plan->after_exec;
}

void op_perf_do_without_wakeups(struct op_perf *perf)
{
	perf->attrs[OP_PERF_WAKEUPS] = (struct perf_event_attr){ 0 };
	op_note(&perf->plan->warnings,
		"the time from a wake-up to running counts as part of the wait, not as runnable: "
		"the tracepoint sched_wakeup needs root, outside any pid namespace");
}

static void choose_wait_samples(struct op_perf *perf, const struct op_event *wait)
{
	struct op_plan *plan = perf->plan;
	struct perf_event_attr *every = &perf->attrs[OP_PERF_EVERY_WAIT];
	struct perf_event_attr *some = &perf->attrs[OP_PERF_SOME_WAITS];
	OP_AUTO_STREAM FILE *kallsyms = fopen("/proc/kallsyms", "re");

	*every = op_perf_common_attr(plan);
	every->type = PERF_TYPE_SOFTWARE;
	every->config = PERF_COUNT_SW_CONTEXT_SWITCHES;
	every->sample_period = 1;
	op_perf_ask_for_stacks(plan->settings, WAIT_STACK_BYTES, every);
	/* Even for --unwind=fp: the registers hold a futex's address. */
	every->sample_type |= PERF_SAMPLE_IP | PERF_SAMPLE_REGS_USER;
	every->sample_regs_user = OP_PERF_USER_REGISTERS;

	*some = *every;
	some->enable_on_exec = 0;
	some->freq = 1;
	some->sample_freq = op_perf_allowed_rate(plan, wait, THINNED_RATE);

	perf->markers = kallsyms ? op_wait_markers_read(kallsyms) : NULL;
	if (!perf->markers)
		op_note(&plan->warnings, "waits have no class, because /proc/kallsyms hides its "
					 "addresses; see sysctl kernel.kptr_restrict");
}

void op_perf_choose_wait_attrs(struct op_perf *perf)
{
	struct op_plan *plan = perf->plan;
	struct perf_event_attr *switches = &perf->attrs[OP_PERF_SWITCHES];

	perf->wait_event = op_plan_wait_event(plan);
	if (perf->wait_event == plan->event_count)
		return;
	*switches = op_perf_dummy_attr(plan);
	switches->context_switch = 1;
	if (plan->kernel_denied) {
		op_note(&plan->warnings,
			"without the right to sample the kernel, a wait has only its length and "
			"whether the thread was preempted; stacks, classes and locks are missing, "
			"but "
			"for waits that outlast a tick. Run as root to have them all");
		return;
	}
	choose_wait_samples(perf, &plan->events[perf->wait_event]);
	choose_wakeups(perf);
}

bool op_perf_interpret_wait(struct op_perf *perf, unsigned event, struct op_record *record)
{
	struct op_sample *sample = &record->sample;

	if (event != OP_PERF_WAKEUPS) {
		sample->event = perf->wait_event;
		op_wait_explain(perf->markers, sample);
		return true;
	}

	struct op_cursor raw = sample->raw;

	op_take_bytes(&raw, perf->woken_offset);
	record->kind = OP_RECORD_WAKE;
	record->pid = OP_NO_TASK;
	record->tid = op_take_u32(&raw);
	return !raw.bad;
}

static void set_enabled(struct op_perf *perf, unsigned cpu, unsigned event, bool enabled)
{
	OP_EACH(id, &perf->counters) {
		const struct op_perf_counter *counter = op_perf_counter_at(perf, id);

		if (id <= perf->anchors && event != OP_PERF_WAKEUPS)
			continue;
		if (counter->event == event && perf->streams.at[counter->stream].cpu == cpu)
			ioctl(counter->fd, enabled ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE,
			      0);
	}
}

/* Whether the verdict has changed. It takes a calm of twice the burst to change it back. */
static bool judge(struct op_perf_pace *pace, double rate, double seconds)
{
	double burst = rate * BURST_SECONDS;
	bool before = pace->too_fast;

	pace->excess = OP_MIN(OP_MAX(pace->excess - rate * seconds, 0), 2 * burst);
	pace->too_fast = pace->excess > (before ? 0 : burst);
	return pace->too_fast != before;
}

static void pace_cpu(struct op_perf *perf, struct op_perf_stream *stream, double seconds)
{
	bool switches_changed = judge(&stream->switches, FULL_RATE, seconds);
	bool wakeups_changed = judge(&stream->wakeups, WAKEUP_RATE, seconds);
	bool thin = stream->switches.too_fast;

	if (switches_changed) {
		set_enabled(perf, stream->cpu, thin ? OP_PERF_SOME_WAITS : OP_PERF_EVERY_WAIT,
			    true);
		set_enabled(perf, stream->cpu, thin ? OP_PERF_EVERY_WAIT : OP_PERF_SOME_WAITS,
			    false);
	}
	if (switches_changed || wakeups_changed)
		set_enabled(perf, stream->cpu, OP_PERF_WAKEUPS, !thin && !stream->wakeups.too_fast);
}

/* Once the storm is over, nothing else might wake us to notice. */
static void wake_to_check(struct op_perf *perf, bool wanted)
{
	struct itimerspec timer = { .it_value = op_timespec(wanted ? CALM_CHECK : 0) };

	if (perf->timer_fd < 0 && wanted) {
		perf->timer_fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
		epoll_ctl(perf->epoll_fd, EPOLL_CTL_ADD, perf->timer_fd,
			  &(struct epoll_event){ .events = EPOLLIN, .data.fd = perf->timer_fd });
	}
	if (perf->timer_fd >= 0)
		timerfd_settime(perf->timer_fd, 0, &timer, NULL);
	if (!wanted)
		op_close(&perf->timer_fd);
}

void op_perf_pace_waits(struct op_perf *perf, int64_t now)
{
	double seconds = (double)(now - perf->paced_at) / OP_SECOND;
	bool any_thinned = false;

	if (!perf->attrs[OP_PERF_EVERY_WAIT].size)
		return;
	perf->paced_at = now;
	for (size_t i = 0; i < perf->streams.count; i++) {
		struct op_perf_stream *stream = &perf->streams.at[i];

		if (stream->role != OP_RING_SWITCHES)
			continue;
		pace_cpu(perf, stream, seconds);
		any_thinned |= stream->switches.too_fast || stream->wakeups.too_fast;
	}
	wake_to_check(perf, any_thinned);
}
