/* --fail-over: a verdict on a comparison, for a build to pass or fail by. */
#pragma once

#include "report/report.h"

/* Exit statuses. */
enum op_gate_verdict { OP_GATE_PASSED = 0, OP_GATE_FAILED = 2, OP_GATE_UNDECIDED = 3 };

/* Of an event's total weight, before and after, when it may grow by `limit` percent. */
enum op_gate_verdict op_gate_total(const struct op_amount totals[2], double limit);
/* Sets the report's exit status, and gives the reasons in notes. */
bool op_gate_judge(struct op_report *report, struct op_err *err);
