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
/* Lists the functions in `text` that are marked [owner], and says how many there were. */
size_t op_kallsyms_list_owned(FILE *kallsyms, const char *owner, struct op_kernel_text text,
			      struct op_symbol_writer *list);
