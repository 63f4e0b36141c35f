// SPDX-License-Identifier: GPL-2.0-or-later
/* Follows fork, exec, rename and exit, by the scheduler's tracepoints. */
#include <linux/tracepoint.h>
#include <linux/version.h>
#include <trace/events/sched.h>
#include <trace/events/task.h>

#include "opkit.h"

static void put_record(struct opkit_header *header, enum opkit_kind kind, size_t size,
		       const struct task_struct *task)
{
	unsigned long flags;

	/* No sample may come between taking the time and joining the ring. */
	local_irq_save(flags);
	*header = opkit_header_for(kind, size, task);
	opkit_ring_put(header);
	local_irq_restore(flags);
}

static void on_fork(void *unused, struct task_struct *parent, struct task_struct *child)
{
	struct opkit_fork record = { .parent_pid = parent->tgid, .parent_tid = parent->pid };

	put_record(&record.header, OPKIT_FORK, sizeof(record), child);
}

static void on_exec(void *unused, struct task_struct *task, pid_t old_pid,
		    struct linux_binprm *binary)
{
	struct opkit_exec record = {};

	strscpy(record.name, task->comm, sizeof(record.name));
	opkit_find_program(&record.program);
	put_record(&record.header, OPKIT_EXEC, sizeof(record), task);
}

static void on_rename(void *unused, struct task_struct *task, const char *name)
{
	struct opkit_rename record = {};

	strscpy_pad(record.name, name, sizeof(record.name));
	put_record(&record.header, OPKIT_RENAME, sizeof(record), task);
}

#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 16, 0)
static void on_exit(void *unused, struct task_struct *task, bool group_dead)
#else
static void on_exit(void *unused, struct task_struct *task)
#endif
{
	struct opkit_header record;

	put_record(&record, OPKIT_EXIT, sizeof(record), task);
}

static struct hook {
	const char *name;
	void *probe;
	struct tracepoint *attached;
} hooks[] = {
	{ "sched_process_fork", on_fork },
	{ "sched_process_exec", on_exec },
	{ "task_rename", on_rename },
	{ "sched_process_exit", on_exit },
};

/* These tracepoints are not exported, but can be found by name. */
static void attach_if_named(struct tracepoint *tracepoint, void *data)
{
	struct hook *hook = data;

	if (!strcmp(tracepoint->name, hook->name) &&
	    !tracepoint_probe_register(tracepoint, hook->probe, NULL))
		hook->attached = tracepoint;
}

int opkit_tasks_open(void)
{
	struct hook *hook;

	/* A kernel that passes other arguments fails the build, not the machine. */
	check_trace_callback_type_sched_process_fork(on_fork);
	check_trace_callback_type_sched_process_exec(on_exec);
	check_trace_callback_type_task_rename(on_rename);
	check_trace_callback_type_sched_process_exit(on_exit);

	for (hook = hooks; hook < hooks + ARRAY_SIZE(hooks); hook++) {
		for_each_kernel_tracepoint(attach_if_named, hook);
		if (!hook->attached)
			return -ENXIO;
	}
	return 0;
}

/* Returns once no probe is running. Safe after a failed open. */
void opkit_tasks_close(void)
{
	struct hook *hook;

	for (hook = hooks; hook < hooks + ARRAY_SIZE(hooks); hook++) {
		if (hook->attached)
			tracepoint_probe_unregister(hook->attached, hook->probe, NULL);
		hook->attached = NULL;
	}
	tracepoint_synchronize_unregister();
}
