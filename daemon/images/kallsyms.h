/* Turns /proc/kallsyms into symbol lists, a line at a time. */
#pragma once

#include "libop/kept/symbol_list.h"

struct op_kernel_text {
	uint64_t start; /* of _text; 0 when addresses are hidden from this user */
	uint64_t size;
};

/* Reads only as far as _text. */
uint64_t op_kallsyms_start(FILE *kallsyms);
/* Lists the kernel proper, in offsets from `start`, and gives its size. */
uint64_t op_kallsyms_list_kernel(FILE *kallsyms, uint64_t start, struct op_symbol_writer *list);

typedef void op_function_visitor(void *self, const char *owner, uint64_t address, const char *name);

/* The functions of modules, each module's together, and those whose owner is "bpf". */
void op_kallsyms_each_loaded(FILE *kallsyms, op_function_visitor *visit, void *self);
