/* The labels of a sample: who ran it, and where. */
#pragma once

#include "daemon/count/tick.h"
#include "daemon/process/tasks.h"

enum op_owner_news {
	OP_OWNER_GONE, /* the process has, and is left as it was */
	OP_OWNER_SAME, /* or not known before */
	OP_OWNER_CHANGED,
};

/* Reads a live process's user and cgroup. */
enum op_owner_news op_labels_learn_owner(struct op_process *process);

/* When `crowded`, or past the tick's cap, a set that would be new becomes "other". */
op_id op_labels_for(struct op_tick *tick, const struct op_settings *settings,
		    struct op_thread *thread, uint32_t cpu, bool crowded);
