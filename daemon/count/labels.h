/* The labels of a sample: who ran it, and where. */
#pragma once

#include "daemon/count/tick.h"
#include "daemon/process/tasks.h"

/* Reads a live process's user and cgroup. False, changing nothing, if it has gone. */
bool op_labels_learn_owner(struct op_process *process);

/* When `crowded`, or past the tick's cap, a set that would be new becomes "other". */
op_id op_labels_for(struct op_tick *tick, const struct op_settings *settings,
		    struct op_thread *thread, uint32_t cpu, bool crowded);
