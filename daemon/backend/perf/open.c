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

#define SMALLEST_TRACKER_RING 16384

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

bool op_perf_read(int fd, struct op_perf_reading *reading)
{
	*reading = (struct op_perf_reading){ 0 };
	return read(fd, reading, sizeof(*reading)) > 0;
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
	stream->ring_fd = fd;
	return op_ring_map(&stream->ring, fd, size);
}

static uint64_t wake_at(const struct op_settings *settings, uint64_t size)
{
	uint64_t left_free = settings->buffer_watershed;

	return left_free && left_free < size ? size - left_free : size / 2;
}

static bool add_counter(struct op_perf *perf, unsigned event, pid_t thread, struct refusal *refusal)
{
	struct op_perf_stream *stream = &perf->streams.at[perf->streams.count - 1];
	uint64_t size = stream->tracks ? perf->tracker_ring_size : perf->sample_ring_size;
	struct perf_event_attr *attr = &perf->attrs[event];
	uint64_t id = 0;

	attr->wakeup_watermark = stream->tracks ? 1 : (uint32_t)wake_at(perf->plan->settings, size);

	int fd = open_event(attr, thread, (int)stream->cpu);

	*refusal = (struct refusal){ errno, event, fd >= 0 };
	/* A thread may have ended, or a CPU gone offline, since we looked. */
	if (fd < 0)
		return errno == ESRCH || errno == ENODEV;
	if (ioctl(fd, PERF_EVENT_IOC_ID, &id) || !join_ring(stream, fd, size) ||
	    epoll_ctl(perf->epoll_fd, EPOLL_CTL_ADD, fd,
		      &(struct epoll_event){ .events = EPOLLIN, .data.fd = fd })) {
		refusal->reason = errno;
		close(fd);
		return false;
	}
	stream->last_counter = op_table_add(&perf->counters, &id);
	*op_perf_counter_at(perf, stream->last_counter) = (struct op_perf_counter){
		.id = id, .fd = fd, .event = event, .stream = (unsigned)perf->streams.count - 1
	};
	perf->live_counters++;
	return true;
}

static bool add_counters(struct op_perf *perf, unsigned event, struct refusal *refusal)
{
	for (size_t i = 0; i < perf->threads.count; i++)
		if (!add_counter(perf, event, perf->threads.at[i], refusal))
			return false;
	return true;
}

static void begin_stream(struct op_perf *perf, unsigned cpu, bool tracks)
{
	*OP_PUSH(&perf->streams) = (struct op_perf_stream){
		.cpu = cpu,
		.tracks = tracks,
		.first_counter = perf->counters.count + 1,
	};
}

static bool is_open(const struct op_perf *perf, unsigned event)
{
	OP_EACH(id, &perf->counters)
		if (op_perf_counter_at(perf, id)->event == event)
			return true;
	return false;
}

/* Trackers come first, so that on a tie in time a mapping precedes its samples. */
static bool open_all(struct op_perf *perf, struct refusal *refusal)
{
	const struct op_plan *plan = perf->plan;

	OP_EACH_CPU(cpu, &plan->cpus) {
		begin_stream(perf, cpu, true);
		if (!add_counters(perf, OP_PERF_TRACKER, refusal))
			return false;
	}
	if (!perf->counters.count)
		return false;
	OP_EACH_CPU(cpu, &plan->cpus) {
		begin_stream(perf, cpu, false);
		for (unsigned event = 0; event < plan->event_count; event++)
			if (choose_code(&plan->events[event], cpu, &perf->attrs[event]) &&
			    !add_counters(perf, event, refusal))
				return false;
	}
	for (unsigned event = 0; event < plan->event_count; event++) {
		*refusal = (struct refusal){ .reason = ENODEV, .event = event };
		if (plan->events[event].code_count && !is_open(perf, event))
			return false;
	}
	return true;
}

void op_perf_close_counters(struct op_perf *perf)
{
	for (size_t i = 0; i < perf->streams.count; i++)
		op_ring_unmap(&perf->streams.at[i].ring);
	perf->streams.count = 0;
	while (perf->counters.count) {
		close(op_perf_counter_at(perf, perf->counters.count)->fd);
		op_table_remove(&perf->counters, perf->counters.count);
	}
	perf->live_counters = 0;
}

static uint64_t smallest_sample_ring(const struct op_perf *perf)
{
	uint64_t size = (uint64_t)sysconf(_SC_PAGESIZE);

	for (unsigned event = 0; event < perf->plan->event_count; event++)
		while (size < 2 * (uint64_t)perf->attrs[event].sample_stack_user + 1024)
			size *= 2;
	return size;
}

static bool shrink_rings(struct op_perf *perf)
{
	uint64_t least = OP_MAX(SMALLEST_TRACKER_RING, (uint64_t)sysconf(_SC_PAGESIZE));
	bool tracker_can = perf->tracker_ring_size > least;

	if (perf->sample_ring_size > smallest_sample_ring(perf) &&
	    (perf->sample_ring_size > perf->tracker_ring_size || !tracker_can))
		perf->sample_ring_size /= 2;
	else if (tracker_can)
		perf->tracker_ring_size /= 2;
	else
		return false;
	return true;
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

	while (fd >= 0 && op_perf_read(fd, &reading) && !reading.running)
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
	op_perf_choose_ring_sizes(perf);
	perf->sample_ring_size = OP_MAX(perf->sample_ring_size, smallest_sample_ring(perf));

	uint64_t wanted = perf->sample_ring_size;

	while (!open_all(perf, &refusal)) {
		op_perf_close_counters(perf);
		if (!refusal.of_ring)
			return op_perf_explain_open(perf, refusal.event, refusal.reason, err);
		if ((refusal.reason != EPERM && refusal.reason != ENOMEM) || !shrink_rings(perf))
			return op_perf_explain_ring(perf, refusal.reason, err);
	}
	if (plan->settings->buffer_size && perf->sample_ring_size < wanted)
		op_note(&plan->warnings,
			"buffers hold %s per CPU, not %s, for lack of locked memory; raise ulimit "
			"-l",
			op_size_text(perf->sample_ring_size).text, op_size_text(wanted).text);
	return true;
}
