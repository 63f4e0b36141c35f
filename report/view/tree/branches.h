/* The call tree as --tree shows it: turned round, or started at the focus, and trimmed. */
#pragma once

#include "report/group/calltree.h"

struct op_branches {
	struct op_tree tree;
	uint64_t least; /* the weight below which a branch is hidden */
};

/* Adds a note if anything is hidden. */
void op_branches_init(struct op_branches *branches, struct op_report *report);
void op_branches_free(struct op_branches *branches);

#define OP_AUTO_BRANCHES OP_CLEANUP(op_branches_free)
