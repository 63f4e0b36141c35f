/* Building sets of labels. */
#include "daemon/count/labels.h"

/* A thread's set takes three to six rows. */
#define MAX_LABEL_ROWS 65536

/* The leader, unless that has exited before the others. */
static pid_t living_thread(const struct op_process *process)
{
	pid_t found = (pid_t)process->pid;

	for (const struct op_thread *thread = process->threads; thread; thread = thread->next) {
		if (!thread->exited)
			found = (pid_t)thread->tid;
		if (!thread->exited && thread->tid == process->pid)
			break;
	}
	return found;
}

enum op_owner_news op_labels_learn_owner(struct op_process *process)
{
	if ((pid_t)process->pid <= 0)
		return OP_OWNER_GONE;

	OP_AUTO_FREE char *cgroup = op_procfs_cgroup(living_thread(process));
	uint32_t user = cgroup ? op_procfs_user((pid_t)process->pid) : OP_NO_USER;
	bool was_known = process->cgroup;

	if (user == OP_NO_USER)
		return OP_OWNER_GONE;
	if (was_known && user == process->user && !strcmp(cgroup, process->cgroup))
		return OP_OWNER_SAME;
	op_process_set_owner(process, user, cgroup);
	return was_known ? OP_OWNER_CHANGED : OP_OWNER_SAME;
}

static op_id add_number(struct op_profile *profile, op_id labels, const char *key, uint32_t number)
{
	char text[12];

	snprintf(text, sizeof(text), "%u", number);
	return op_add_label(profile, labels, key, text);
}

static op_id given_labels(struct op_profile *profile, const struct op_settings *settings)
{
	op_id labels = 0;

	for (size_t i = 0; i < settings->labels.count; i++) {
		const char *pair = settings->labels.at[i];
		size_t length = strcspn(pair, "=");
		OP_AUTO_FREE char *key = op_strndup(pair, length);

		labels = op_add_label(profile, labels, key, pair + length + (pair[length] != 0));
	}
	return labels;
}

static op_id add_thread(struct op_profile *profile, op_id labels, const struct op_thread *thread,
			bool with_tid)
{
	const struct op_process *process = thread->process;

	if (process->cgroup)
		labels = op_add_label(profile, labels, "cgroup", process->cgroup);
	if (thread->name[0])
		labels = op_add_label(profile, labels, "comm", thread->name);
	if (process->pid != OP_NO_TASK)
		labels = add_number(profile, labels, "tgid", process->pid);
	if (with_tid && thread->tid != OP_NO_TASK)
		labels = add_number(profile, labels, "tid", thread->tid);
	if (process->user != OP_NO_USER)
		labels = add_number(profile, labels, "user", process->user);
	return labels;
}

static op_id add_other(struct op_profile *profile, op_id labels)
{
	static const char *const keys[] = { "cgroup", "comm", "user" };

	for (size_t i = 0; i < OP_LENGTH(keys); i++)
		labels = op_add_label(profile, labels, keys[i], "other");
	return labels;
}

op_id op_labels_for(struct op_tick *tick, const struct op_settings *settings,
		    struct op_thread *thread, uint32_t cpu, bool crowded)
{
	struct op_profile *profile = tick->profile;

	if (!(settings->separate & OP_SEPARATE_CPU))
		cpu = OP_ALL_CPUS;
	if (thread->labels_tick == tick->number && thread->labels_cpu == cpu)
		return thread->labels;

	op_id labels = given_labels(profile, settings);

	if (cpu != OP_ALL_CPUS)
		labels = add_number(profile, labels, "cpu", cpu);
	if (thread->process->rank != OP_NO_RANK)
		labels = add_number(profile, labels, "rank", thread->process->rank);
	if (crowded || profile->labels.count > MAX_LABEL_ROWS)
		labels = add_other(profile, labels);
	else
		labels = add_thread(profile, labels, thread,
				    settings->separate & OP_SEPARATE_THREAD);
	thread->labels_tick = tick->number;
	thread->labels_cpu = cpu;
	return thread->labels = labels;
}
