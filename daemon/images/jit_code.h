/* The functions that one process has generated, from its perf map and its jitdump. */
#pragma once

#include "libop/kept/symbol_list.h"
#include "libop/memory.h"

struct op_jit_function {
	uint64_t start, size;
	op_id name;
};

struct op_jit_code {
	OP_ARRAY(struct op_jit_function) functions;
	struct op_strings names;
};

void op_jit_code_init(struct op_jit_code *code);
void op_jit_code_free(struct op_jit_code *code);

/* Each skips what makes no sense. False if the file holds more than fits in memory. */
bool op_jit_read_perf_map(struct op_jit_code *code, FILE *file);
bool op_jit_read_dump(struct op_jit_code *code, FILE *file);
/* Adds a list that op_jit_list wrote, for a runtime that replaces its file. */
bool op_jit_read_list(struct op_jit_code *code, const struct op_symbol_list *list);

/* Where several functions have held an address, it is named "A | B [address reused]". */
void op_jit_list(struct op_jit_code *code, struct op_symbol_writer *list);
