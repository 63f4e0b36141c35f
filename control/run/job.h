/* One rank's part in the collector that its job shares on this node. */
#pragma once

#include "control/run/collector.h"
#include "control/run/launcher.h"
#include "libop/control/runtime.h"

struct op_membership {
	/* Its session is set only in the rank that started the collector. It has no pid. */
	struct op_run_collector *collector;
	struct op_launch launch;
	struct op_daemon daemon;
	pid_t program;
};

/* Starts the collector if need be, and has it follow `program` from its next exec. */
bool op_job_join(struct op_membership *member, pid_t program, struct op_outcome *outcome);
/* The last to leave waits for the seal. False if the collector did not end well. */
bool op_job_leave(const struct op_membership *member, struct op_err *err);
