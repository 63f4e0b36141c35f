/* Opening the events on every CPU, and mapping their rings. */
#include <errno.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "daemon/backend/perf/perf.h"
#include "libop/clock.h"
#include "libop/file.h"
#include "libop/text.h"

/* Where opening stopped, if it did. */
struct refusal {
	int reason;
	unsigned event;
	bool of_ring;
};

static int open_event(struct perf_event_attr *attr, pid_t thread, int cpu)
{
	for (;;) {
		long fd = syscall(SYS_perf_event_open, attr, thread, cpu, -1, PERF_FLAG_FD_CLOEXEC);

		if (fd >= 0 || errno != EINVAL || !op_perf_drop_feature(attr))
			return (int)fd;
	}
}

static bool read_event(int fd, struct op_perf_reading *reading)
{
	*reading = (struct op_perf_reading){ 0 };
	return read(fd, reading, sizeof(*reading)) > 0;
}

struct op_perf_reading op_perf_read(const struct op_perf_counter *counter)
{
	const struct op_perf_reading *earlier = &counter->earlier;
	struct op_perf_reading now;

	read_event(counter->fd, &now);
	return (struct op_perf_reading){ earlier->count + now.count, earlier->enabled + now.enabled,
					 earlier->running + now.running, earlier->lost + now.lost };
}

static void set_code(struct perf_event_attr *attr, const struct op_event_code *code)
{
	attr->type = code->type;
	attr->config = code->config;
	attr->config1 = code->config1;
	attr->config2 = code->config2;
}

/* False if the event does not exist on this CPU's core type. */
static bool choose_code(const struct op_event *event, unsigned cpu, struct perf_event_attr *attr)
{
	for (unsigned i = 0; i < event->code_count; i++) {
		if (event->codes[i].all_cpus || op_cpus_has(&event->codes[i].cpus, cpu)) {
			set_code(attr, &event->codes[i]);
			return true;
		}
	}
	return false;
}

/* The stream's first event gets a ring, and the others write into it. */
static bool join_ring(struct op_perf_stream *stream, int fd, uint64_t size)
{
	if (stream->ring.control)
		return !ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, stream->ring_fd);
	if (!op_ring_map(&stream->ring, fd, size))
		return false;
	stream->ring_fd = fd;
	return true;
}

/* An anchor must stay silent, even in the helpers that the collector runs. */
static int open_anchor(struct perf_event_attr *attr, int cpu)
{
	struct perf_event_attr wanted = *attr;

	attr->inherit = attr->enable_on_exec = 0;

	int fd = open_event(attr, getpid(), cpu);

	attr->inherit = wanted.inherit;
	attr->enable_on_exec = wanted.enable_on_exec;
	return fd;
}

static void enlist(struct op_perf *perf, struct op_perf_counter counter)
{
	struct op_perf_stream *stream = &perf->streams.at[counter.stream];
	op_id row = op_table_add(&perf->counters, &counter.id);

	*op_perf_counter_at(perf, row) = counter;
	if (stream->last_counter)
		op_perf_counter_at(perf, stream->last_counter)->next = row;
	else
		stream->first_counter = row;
	stream->last_counter = row;
}

static bool add_counter(struct op_perf *perf, unsigned event, pid_t thread, struct refusal *refusal)
{
	struct op_perf_stream *stream = &perf->streams.at[perf->streams.count - 1];
	uint64_t size = perf->ring_sizes[stream->role];
	struct perf_event_attr *attr = &perf->attrs[event];
	uint64_t id = 0;

	attr->wakeup_watermark = op_perf_wake_at(perf, stream->role);

	int fd = perf->plan->ranks && thread > 0 ? open_anchor(attr, (int)stream->cpu)
						 : open_event(attr, thread, (int)stream->cpu);

	*refusal = (struct refusal){ errno, event, fd >= 0 };
	/* A thread may have ended, or a CPU gone offline, since we looked. */
	if (fd < 0)
		return errno == ESRCH || errno == ENODEV;
	if (ioctl(fd, PERF_EVENT_IOC_ID, &id) || !join_ring(stream, fd, size) ||
	    epoll_ctl(perf->epoll_fd, EPOLL_CTL_ADD, fd,
		      &(struct epoll_event){ .events = EPOLLIN, .data.fd = fd })) {
		refusal->reason = errno;
		if (fd != stream->ring_fd)
			close(fd);
		return false;
	}
	enlist(perf, (struct op_perf_counter){ .id = id,
					       .fd = fd,
					       .event = event,
					       .stream = (unsigned)perf->streams.count - 1 });
	perf->live_counters += event != OP_PERF_WAKEUPS;
	return true;
}

static bool add_counters(struct op_perf *perf, unsigned event, struct refusal *refusal)
{
	for (size_t i = 0; perf->attrs[event].size && i < perf->threads.count; i++)
		if (!add_counter(perf, event, perf->threads.at[i], refusal))
			return false;
	return true;
}

static bool add_sampled_events(struct op_perf *perf, unsigned cpu, struct refusal *refusal)
{
	const struct op_plan *plan = perf->plan;

	for (unsigned event = 0; event < plan->event_count; event++)
		if (choose_code(&plan->events[event], cpu, &perf->attrs[event]) &&
		    !add_counters(perf, event, refusal))
			return false;
	return true;
}

static bool add_stream(struct op_perf *perf, enum op_ring_role role, unsigned cpu,
		       struct refusal *refusal)
{
	*OP_PUSH(&perf->streams) = (struct op_perf_stream){
		.cpu = cpu,
		.role = role,
		.ring_fd = -1,
	};
	if (role == OP_RING_TASKS)
		return add_counters(perf, OP_PERF_TRACKER, refusal);
	if (role == OP_RING_SAMPLES)
		return add_sampled_events(perf, cpu, refusal);
	if (role == OP_RING_WAITS)
		return add_counters(perf, OP_PERF_EVERY_WAIT, refusal) &&
		       add_counters(perf, OP_PERF_SOME_WAITS, refusal);
	/* Anyone may wake a followed task, so wake-ups are always watched on the whole CPU. */
	return add_counters(perf, OP_PERF_SWITCHES, refusal) &&
	       (!perf->attrs[OP_PERF_WAKEUPS].size ||
		add_counter(perf, OP_PERF_WAKEUPS, -1, refusal));
}

static bool is_open(const struct op_perf *perf, unsigned event)
{
	OP_EACH(id, &perf->counters)
		if (op_perf_counter_at(perf, id)->event == event)
			return true;
	return false;
}

static bool open_all(struct op_perf *perf, struct refusal *refusal)
{
	const struct op_plan *plan = perf->plan;

	for (enum op_ring_role role = 0; role < OP_RING_ROLES; role++) {
		OP_EACH_CPU(cpu, &plan->cpus)
			if (perf->ring_sizes[role] && !add_stream(perf, role, cpu, refusal))
				return false;
		if (!perf->counters.count)
			return false;
	}
	for (unsigned event = 0; event < plan->event_count; event++) {
		*refusal = (struct refusal){ .reason = ENODEV, .event = event };
		if (plan->events[event].code_count && !is_open(perf, event))
			return false;
	}
	return true;
}

/* The descriptor that owns a ring stays open for as long as the ring. */
static void close_counter(const struct op_perf *perf, const struct op_perf_counter *counter)
{
	if (counter->fd >= 0 && counter->fd != perf->streams.at[counter->stream].ring_fd)
		close(counter->fd);
}

void op_perf_close_counters(struct op_perf *perf)
{
	while (perf->counters.count) {
		close_counter(perf, op_perf_counter_at(perf, perf->counters.count));
		op_table_remove(&perf->counters, perf->counters.count);
	}
	for (size_t i = 0; i < perf->streams.count; i++) {
		op_ring_unmap(&perf->streams.at[i].ring);
		op_close(&perf->streams.at[i].ring_fd);
		op_buffer_free(&perf->streams.at[i].backlog);
	}
	perf->streams.count = 0;
	perf->live_counters = 0;
}

bool op_perf_add_like(struct op_perf *perf, const struct op_perf_counter *model, pid_t pid,
		      struct op_err *err)
{
	const struct op_perf_stream *stream = &perf->streams.at[model->stream];
	struct op_perf_counter counter = { .event = model->event, .stream = model->stream };
	struct perf_event_attr *attr = &perf->attrs[model->event];

	if (model->event < perf->plan->event_count)
		choose_code(&perf->plan->events[model->event], stream->cpu, attr);
	counter.fd = open_event(attr, pid, (int)stream->cpu);
	if (counter.fd >= 0 && !ioctl(counter.fd, PERF_EVENT_IOC_ID, &counter.id) &&
	    !ioctl(counter.fd, PERF_EVENT_IOC_SET_OUTPUT, stream->ring_fd)) {
		enlist(perf, counter);
		return true;
	}
	op_close(&counter.fd);
	if (errno == ESRCH)
		return op_fail(err, 0, "start the job again", "the rank ended before it began");
	return errno == ENODEV || op_perf_explain_open(perf, model->event, errno, err);
}

void op_perf_replace_counter(struct op_perf *perf, struct op_perf_counter *counter)
{
	struct op_perf_stream *stream = &perf->streams.at[counter->stream];
	struct perf_event_attr *attr = &perf->attrs[counter->event];
	uint64_t id = 0;

	choose_code(&perf->plan->events[counter->event], stream->cpu, attr);

	int fd = open_event(attr, -1, (int)stream->cpu);

	if (fd < 0 || ioctl(fd, PERF_EVENT_IOC_ID, &id) ||
	    ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, stream->ring_fd) ||
	    ioctl(fd, PERF_EVENT_IOC_ENABLE, 0)) {
		op_close(&fd);
		return;
	}
	ioctl(counter->fd, PERF_EVENT_IOC_DISABLE, 0);
	counter->earlier = op_perf_read(counter);
	close_counter(perf, counter);
	counter->fd = fd;
	counter->later_ids[1] = counter->later_ids[0];
	counter->later_ids[0] = id;
}

/* Tries the kernel's half of an event on ourselves. */
static bool may_sample_kernel(void)
{
	struct perf_event_attr attr = { .size = sizeof(attr),
					.type = PERF_TYPE_SOFTWARE,
					.config = PERF_COUNT_SW_DUMMY };
	OP_AUTO_CLOSE int fd = open_event(&attr, 0, -1);

	return fd >= 0 || errno != EACCES;
}

/* A program that has not started shows no running time, so the counter is tried on ourselves. */
static bool counter_is_free(const struct op_event *event)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.exclude_kernel = 1,
		.exclude_hv = 1,
		.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
	};
	struct op_perf_reading reading = { 0 };

	/* With several core types, we may be on the wrong one. */
	if (!op_event_takes_counter(event) || !event->codes[0].all_cpus)
		return true;
	set_code(&attr, &event->codes[0]);

	OP_AUTO_CLOSE int fd = open_event(&attr, 0, -1);

	while (fd >= 0 && read_event(fd, &reading) && !reading.running)
		if (reading.enabled > 100 * OP_MILLISECOND)
			return false;
	return true;
}

bool op_perf_open_counters(struct op_perf *perf, struct op_err *err)
{
	struct op_plan *plan = perf->plan;
	struct refusal refusal = { 0 };

	plan->kernel_denied = !may_sample_kernel();
	if (!op_perf_choose_attrs(perf, err))
		return false;
	for (unsigned event = 0; plan->follow && event < plan->event_count; event++)
		if (!counter_is_free(&plan->events[event]))
			return op_perf_explain_open(perf, event, EBUSY, err);
	op_perf_choose_sizes(perf);

	uint64_t wanted = perf->ring_sizes[OP_RING_SAMPLES];

	if (plan->ranks && !op_perf_has_descriptors(perf, plan->ranks, err))
		return false;
	if (plan->ranks)
		op_perf_leave_half(perf);
	while (!open_all(perf, &refusal)) {
		op_perf_close_counters(perf);
		if (!refusal.of_ring && refusal.event == OP_PERF_WAKEUPS) {
			op_perf_do_without_wakeups(perf);
			continue;
		}
		if (!refusal.of_ring)
			return op_perf_explain_open(perf, refusal.event, refusal.reason, err);
		if ((refusal.reason != EPERM && refusal.reason != ENOMEM) ||
		    !op_perf_shrink_rings(perf))
			return op_perf_explain_ring(perf, refusal.reason, err);
	}
	perf->anchors = plan->ranks ? perf->counters.count : 0;
	if (plan->settings->buffer_size && perf->ring_sizes[OP_RING_SAMPLES] < wanted)
		op_note(&plan->warnings,
			"buffers hold %s per CPU, not %s, for lack of locked memory; raise ulimit "
			"-l",
			op_size_text(perf->ring_sizes[OP_RING_SAMPLES]).text,
			op_size_text(wanted).text);
	return true;
}
