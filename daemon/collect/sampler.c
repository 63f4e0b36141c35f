/* The draining thread. */
#include "daemon/collect/sampler.h"

#include <errno.h>
#include <poll.h>
#include <sys/eventfd.h>

#include "libop/file.h"

/* Records about processes come in bursts, and each would be a wake-up. Only a process that lives
 * for less than this can hide its user and cgroup, or take a deleted file with it. */
#define REST_AFTER_DRAIN (2 * OP_MILLISECOND)
#define REST_IN_ROUTINE (20 * OP_MILLISECOND)
#define SCAN_PATIENCE (5 * OP_SECOND)
#define UNWINDER_PATIENCE OP_SECOND

static bool is_over(const struct op_sampler *sampler)
{
	return !sampler->backend || sampler->outcome == OP_DRAINED_ENDED ||
	       sampler->outcome == OP_DRAIN_FAILED;
}

static void alert_if_needed(struct op_sampler *sampler)
{
	if (sampler->backend && !sampler->alerted &&
	    (is_over(sampler) || sampler->attributor.fill >= OP_TICK_FULL)) {
		sampler->alerted = true;
		eventfd_write(sampler->alert_fd, 1);
	}
}

void op_sampler_rearm(struct op_sampler *sampler)
{
	sampler->alerted = false;
	alert_if_needed(sampler);
}

static void drain(struct op_sampler *sampler)
{
	if (is_over(sampler))
		return;
	sampler->outcome = sampler->backend->drain(sampler->self, &sampler->attributor.sink,
						   &sampler->failure);
	alert_if_needed(sampler);
}

/* What comes between one drain and the next. */
struct pause {
	int64_t rest; /* first, whatever the backend has */
	bool awaits_records;
	int fd, timeout;
};

/* Gives the milliseconds until the next, or -1. */
static int sweep_if_due(struct op_sampler *sampler)
{
	struct op_tasks *tasks = &sampler->attributor.tasks;
	int64_t now = sampler->drained_at;

	if (is_over(sampler) || sampler->outcome != OP_DRAINED_ALL)
		return -1;
	if (now >= op_tasks_next_sweep(tasks))
		op_tasks_sweep(tasks, now);

	int64_t due = op_tasks_next_sweep(tasks);

	return due == INT64_MAX ? -1 : (int)((due - now) / OP_MILLISECOND) + 1;
}

/* 0 outside a routine. One command's profile is small, and every process in it may matter. */
static int64_t routine_rest(const struct op_sampler *sampler)
{
	if (is_over(sampler) || sampler->attributor.plan->follow || !sampler->backend->slack ||
	    !op_routine_holds(&sampler->attributor.routine, sampler->drained_at))
		return 0;
	return OP_MIN(sampler->backend->slack(sampler->self), REST_IN_ROUTINE);
}

/* False when it is time to stop. */
static bool drain_once(struct op_sampler *sampler, struct pause *pause)
{
	OP_HOLD(&sampler->monitor);

	uint64_t changes = sampler->attributor.tasks.changes;
	/* Each CPU's ring wakes us by itself, so on a large host wake-ups are one endless burst.
	 * The rest is then also when other threads get the monitor. */
	bool woken_soon = op_monotonic_now() - sampler->drained_at < 2 * REST_AFTER_DRAIN;

	drain(sampler);
	sampler->drained_at = op_monotonic_now();
	changes = sampler->attributor.tasks.changes - changes;
	pause->timeout = sweep_if_due(sampler);
	pause->fd = is_over(sampler) ? -1 : sampler->backend->descriptor(sampler->self);
	pause->awaits_records = is_over(sampler) || sampler->outcome != OP_DRAINED_SOME;
	pause->rest = !pause->awaits_records || woken_soon || changes > 1 ? REST_AFTER_DRAIN : 0;
	if (pause->awaits_records && changes)
		pause->rest = OP_MAX(pause->rest, routine_rest(sampler));
	return !sampler->stopping;
}

static void *run(void *self)
{
	struct op_sampler *sampler = self;
	eventfd_t wakes;

	op_thread_be_prompt();
	for (struct pause pause; drain_once(sampler, &pause);) {
		struct pollfd waits[] = { { .fd = sampler->wake_fd, .events = POLLIN },
					  { .fd = pause.fd, .events = POLLIN } };
		const struct timespec rest = op_timespec(pause.rest);

		if (pause.rest)
			ppoll(waits, 1, &rest, NULL);
		if (pause.awaits_records)
			poll(waits, OP_LENGTH(waits), pause.timeout);
		if (waits[0].revents)
			eventfd_read(sampler->wake_fd, &wakes);
	}
	return NULL;
}

static void take_snapshot(void *self, const struct op_snapshot *snapshot)
{
	struct op_sampler *sampler = self;

	OP_HOLD(&sampler->monitor);
	op_sampler_catch_up(sampler);
	/* Without a backend nothing would keep it up to date. */
	if (!is_over(sampler))
		op_tasks_restore(&sampler->attributor.tasks, snapshot);
}

static bool take_blocked(void *self, const struct op_record *record, int64_t began)
{
	struct op_sampler *sampler = self;

	OP_HOLD(&sampler->monitor);
	if (is_over(sampler))
		return true;
	drain(sampler);
	return sampler->outcome != OP_DRAINED_SOME &&
	       op_waits_found(&sampler->attributor.waits, record, began);
}

static void start_waits(struct op_sampler *sampler, const struct op_plan *plan)
{
	struct op_waits *waits = &sampler->attributor.waits;

	if (!waits->prober && op_plan_wait_event(plan) < plan->event_count)
		waits->prober = op_prober_create(plan->follow, take_blocked, sampler);
	op_waits_start(waits, op_monotonic_now());
}

bool op_sampler_init(struct op_sampler *sampler, const struct op_plan *plan, const char *host,
		     struct op_err *err)
{
	*sampler = (struct op_sampler){
		.alert_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
		.wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
	};
	if (sampler->alert_fd < 0 || sampler->wake_fd < 0) {
		op_close(&sampler->alert_fd);
		return op_fail(err, errno, "raise the limit on open files, with ulimit -n 1024",
			       "cannot set up the daemon");
	}
	op_monitor_init(&sampler->monitor);
	op_attributor_init(&sampler->attributor, plan, host, op_monotonic_now());
	sampler->attributor.scanner = op_scanner_create(plan->follow, take_snapshot, sampler);
	sampler->thread = op_thread_start("opd-drain", run, sampler);
	return true;
}

static void ask_to_stop(struct op_sampler *sampler)
{
	OP_HOLD(&sampler->monitor);
	sampler->stopping = true;
	eventfd_write(sampler->wake_fd, 1);
}

void op_sampler_free(struct op_sampler *sampler)
{
	ask_to_stop(sampler);
	pthread_join(sampler->thread, NULL);
	/* A scanner that is stuck finds no backend if it comes back, and touches nothing else. */
	op_scanner_destroy(sampler->attributor.scanner);
	op_prober_destroy(sampler->attributor.waits.prober);
	op_attributor_free(&sampler->attributor);
	op_close(&sampler->alert_fd);
	op_close(&sampler->wake_fd);
}

static void install(struct op_sampler *sampler, const struct op_backend *backend, void *self)
{
	OP_HOLD(&sampler->monitor);
	op_attributor_replan(&sampler->attributor);
	sampler->backend = backend;
	sampler->self = self;
	sampler->outcome = OP_DRAINED_ALL;
	eventfd_write(sampler->wake_fd, 1);
}

bool op_sampler_open(struct op_sampler *sampler, const struct op_backend *backend,
		     struct op_plan *plan, struct op_err *err)
{
	void *self;

	if (!backend->open(plan, &self, err))
		return false;
	install(sampler, backend, self);
	if (!plan->after_exec) {
		op_scanner_ask_all(sampler->attributor.scanner);
		op_scanner_wait(sampler->attributor.scanner, op_monotonic_now() + SCAN_PATIENCE);
	}

	OP_HOLD(&sampler->monitor);
	if (!backend->start || backend->start(self, err)) {
		start_waits(sampler, plan);
		return true;
	}
	op_sampler_close(sampler);
	return false;
}

bool op_sampler_attach(struct op_sampler *sampler, pid_t pid, uint32_t rank, struct op_err *err)
{
	OP_HOLD(&sampler->monitor);
	if (is_over(sampler) || !sampler->backend->attach)
		return op_fail(err, 0, "use --backend=perf", "this collector cannot take a rank");
	if (!sampler->backend->attach(sampler->self, pid, err))
		return false;
	op_tasks_thread(&sampler->attributor.tasks, (uint32_t)pid, (uint32_t)pid)->process->rank =
		rank;
	return true;
}

void op_sampler_catch_up(struct op_sampler *sampler)
{
	int64_t deadline = op_monotonic_now() + UNWINDER_PATIENCE;

	drain(sampler);
	while (!is_over(sampler) && sampler->outcome == OP_DRAINED_SOME) {
		op_monitor_wait(&sampler->monitor, op_monotonic_now() + REST_AFTER_DRAIN);
		sampler->attributor.hurry = op_monotonic_now() > deadline;
		drain(sampler);
	}
	sampler->attributor.hurry = false;
}

void op_sampler_close(struct op_sampler *sampler)
{
	if (!sampler->backend)
		return;
	sampler->backend->close(sampler->self);
	sampler->backend = NULL;
	op_waits_stop(&sampler->attributor.waits);
	op_tasks_forget(&sampler->attributor.tasks, UINT64_MAX);
	op_images_shrink(sampler->attributor.images);
	eventfd_write(sampler->wake_fd, 1);
}
