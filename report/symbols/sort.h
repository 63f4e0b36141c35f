/* Sorting by address, which is most of the work on a symbol table. */
#pragma once

#include <stddef.h>

/* Each element starts with a uint64_t, its key. `compare` must order by that first, and is asked
 * only about equal keys and short arrays. */
void op_sort_by_address(void *elements, size_t count, size_t size,
			int (*compare)(const void *, const void *));
