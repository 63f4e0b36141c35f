/* The futexes that threads waited for, most contended first, each with its waiting stacks. */
#pragma once

#include "report/group/calltree.h"

struct op_futex_stack {
	op_id lock; /* a row of the table below */
	op_id node; /* of the innermost frame in user mode */
	struct op_amount amount;
};

struct op_futex {
	struct op_futex_key {
		op_id host, app;
		op_id label; /* "PID:0xADDRESS", among the strings below */
	} key;
	const char *symbol; /* NULL unless it is in a global variable */
	struct op_amount amount;
	const struct op_futex_stack *stacks; /* heaviest first */
	size_t stack_count;
};

struct op_locks {
	struct op_tree tree;
	struct op_strings strings;
	struct op_table locks, stacks;
	struct op_futex *sorted; /* those that --threshold lets through */
	size_t count;
	struct op_futex_stack *sorted_stacks;
	uint64_t weight; /* of all */
};

/* An error when the report has no wait for a lock. Free `locks` either way. */
bool op_locks_find(struct op_locks *locks, const struct op_report *report, struct op_err *err);
void op_locks_free(struct op_locks *locks);
