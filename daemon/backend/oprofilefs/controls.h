/* The control files of a mounted oprofilefs. */
#pragma once

#include "daemon/backend/oprofilefs/setup.h"

/* Checks that it is mounted, and speaks our version. */
bool op_controls_probe(struct op_module_limits *limits, struct op_err *err);
bool op_control_write(const char *file, uint64_t value, struct op_err *err);
/* Writes the settings and opens `buffer`, or says who has it. */
bool op_controls_claim(const struct op_module_setup *setup, const char *session_dir, int *buffer,
		       struct op_err *err);
/* Closes `buffer`, and returns once the module has let go of its counters. */
void op_controls_release(int buffer);
/* False when that source is not open on that CPU. */
bool op_controls_times(unsigned source, unsigned cpu, struct op_event_times *times);
