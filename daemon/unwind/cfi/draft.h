/* An unwind table in the making. Sources add pieces of code, each with its rules, and then
 * settle. Where pieces overlap, the one from the earlier source stays. */
#pragma once

#include "daemon/unwind/cfi/binary.h"
#include "libop/table.h"

struct op_piece {
	uint64_t start, end; /* in the file */
	size_t first_row, row_count;
};

struct op_draft_row {
	uint32_t distance; /* from the start of its piece */
	uint32_t rule;
};

struct op_draft {
	const struct op_elf *binary;
	struct op_table rules;
	OP_ARRAY(struct op_draft_row) rows;
	OP_ARRAY(struct op_piece) pieces;
	size_t settled; /* this many pieces are in order, and do not overlap */
};

void op_draft_init(struct op_draft *draft, const struct op_elf *binary);
void op_draft_free(struct op_draft *draft);
/* Starts a piece and gives its code, which is bad if the range is not all code. */
struct op_cursor op_draft_begin(struct op_draft *draft, struct op_elfaddr start, uint64_t size);
/* The rule from `distance` into the current piece onward. Distances must not fall. */
void op_draft_rule(struct op_draft *draft, uint64_t distance, const struct op_rule *rule);
void op_draft_settle(struct op_draft *draft);

/* The rule at a function's first instruction, and after it has moved the stack by `pushed`. */
struct op_rule op_rule_at_entry(const struct op_elf *binary, int32_t pushed);

/* The sources, best first. */
void op_add_go_functions(struct op_draft *draft);
void op_add_call_frames(struct op_draft *draft);
void op_add_stubs(struct op_draft *draft);
void op_add_frameless_functions(struct op_draft *draft);
void op_add_leftovers(struct op_draft *draft);

/* The table for an ELF file, from all the sources. Ends `elf`, which may be NULL. */
bool op_compile_rules(Elf *elf, struct op_buffer *out, struct op_err *err);
