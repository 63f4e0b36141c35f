/* The ranks of a job. The rings belong to anchors: events on the collector itself that are never
 * enabled. Each rank's events write into those rings, so any rank may come and go. */
#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "daemon/backend/perf/perf.h"
#include "libop/file.h"

/* For the store, clients and threads. Open images may take a quarter of the limit besides. */
#define OTHER_DESCRIPTORS 64

static uint64_t page_size(void)
{
	return (uint64_t)sysconf(_SC_PAGESIZE);
}

static uint64_t locked_by_rings(const struct op_perf *perf)
{
	uint64_t each = 0;

	for (enum op_ring_role role = 0; role < OP_RING_ROLES; role++)
		if (perf->ring_sizes[role])
			each += perf->ring_sizes[role] + page_size();
	return each * op_cpus_count(&perf->plan->cpus);
}

/* The kernel does not tell what a user has locked, so this locks up to `enough` for a moment. */
static uint64_t lockable(const struct op_plan *plan, uint64_t enough)
{
	struct perf_event_attr attr = op_perf_dummy_attr(plan);
	OP_ARRAY(struct op_ring) rings = { 0 };
	uint64_t locked = 0, size = page_size();

	attr.inherit = attr.enable_on_exec = 0;
	attr.read_format = 0;
	while (size * 2 <= enough)
		size *= 2;
	while (size >= page_size() && locked < enough) {
		OP_AUTO_CLOSE int fd =
			(int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
		struct op_ring ring;

		if (fd >= 0 && locked + size <= enough + page_size() &&
		    op_ring_map(&ring, fd, size)) {
			*OP_PUSH(&rings) = ring;
			locked += size + page_size();
		} else {
			size /= 2;
		}
	}
	for (size_t i = 0; i < rings.count; i++)
		op_ring_unmap(&rings.at[i]);
	free(rings.at);
	return locked;
}

void op_perf_leave_half(struct op_perf *perf)
{
	uint64_t left = geteuid() ? lockable(perf->plan, 2 * locked_by_rings(perf)) : UINT64_MAX;

	while (locked_by_rings(perf) > left / 2 && op_perf_shrink_rings(perf))
		continue;
}

bool op_perf_has_descriptors(const struct op_perf *perf, size_t ranks, struct op_err *err)
{
	unsigned cpus = op_cpus_count(&perf->plan->cpus);
	uint64_t needed = OTHER_DESCRIPTORS;
	struct rlimit limit = { 0 };

	for (unsigned event = 0; event < OP_PERF_EVENTS; event++)
		if (perf->attrs[event].size)
			needed += cpus * (event == OP_PERF_WAKEUPS ? 1 : ranks + 1);
	needed += needed / 3;
	if (getrlimit(RLIMIT_NOFILE, &limit) || limit.rlim_cur >= needed)
		return true;
	op_err_set(err, 0, NULL,
		   "too few file descriptors: %zu ranks on %u CPUs need %" PRIu64
		   ", and the hard limit on open files is %" PRIu64,
		   ranks, cpus, needed, (uint64_t)limit.rlim_cur);
	op_err_remedy(err, "have it raised to ulimit -Hn %" PRIu64 ", or profile fewer ranks",
		      needed);
	return false;
}

/* The row stays, since the ring may still hold its records. */
static void retire(struct op_perf_counter *counter)
{
	counter->earlier = op_perf_read(counter);
	op_close(&counter->fd);
}

/* Gives back the descriptors of ranks whose tasks have all ended. */
static void retire_ended(struct op_perf *perf)
{
	size_t open = 0;

	for (op_id id = perf->anchors + 1; id <= perf->counters.count; id++) {
		struct op_perf_counter *counter = op_perf_counter_at(perf, id);
		struct pollfd wait = { .fd = counter->fd };

		if (poll(&wait, 1, 0) > 0 && (wait.revents & POLLHUP))
			retire(counter);
		open += counter->fd >= 0 && counter->event == OP_PERF_TRACKER && !counter->stream;
	}
	perf->attached = open;
}

static bool copy_anchors(struct op_perf *perf, pid_t pid, struct op_err *err)
{
	op_id before = perf->counters.count;

	for (op_id id = 1; id <= perf->anchors; id++) {
		struct op_perf_counter anchor = *op_perf_counter_at(perf, id);

		if (anchor.event == OP_PERF_WAKEUPS || op_perf_add_like(perf, &anchor, pid, err))
			continue;
		while (before < perf->counters.count)
			retire(op_perf_counter_at(perf, ++before));
		return false;
	}
	perf->attached++;
	return true;
}

bool op_perf_attach(void *self, pid_t pid, struct op_err *err)
{
	struct op_perf *perf = self;

	if (!op_perf_has_descriptors(perf, perf->attached + 1, err))
		retire_ended(perf);
	return op_perf_has_descriptors(perf, perf->attached + 1, err) &&
	       copy_anchors(perf, pid, err);
}
