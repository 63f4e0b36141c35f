/* The symbol lists of all loaded modules. They follow the kernel's own in /proc/kallsyms, and so
 * reading one costs as much as reading them all. The file images/modules holds the rest until they
 * have samples: for each, its key, its identity, a varint size and the list; then a checksum. */
#pragma once

#include "daemon/images/kallsyms.h"
#include "libop/bytes.h"

struct op_module {
	char *name;
	struct op_kernel_text text;
	struct op_identity key; /* the same whenever its list is; it tells nothing of the address */
};

/* Of those modules that have any function in `kallsyms`. */
void op_module_lists_make(FILE *kallsyms, const struct op_module *modules, size_t count,
			  struct op_buffer *lists);
/* False if it is not there, or `lists` is damaged. */
bool op_module_lists_find(const struct op_buffer *lists, const struct op_identity *key,
			  struct op_identity *identity, struct op_cursor *list);
