/* Where a Go program's own code lies. From Go 1.26 on its function table no longer says, and the
 * runtime's moduledata, which does, has a section to itself. */
#pragma once

#include "libop/address.h"
#include "libop/bytes.h"

#define OP_GO_MODULE_SECTION ".go.module"

/* Of a 64-bit program. False, changing nothing, if the section is missing or its linker left the
 * addresses to be filled in at run time. */
static inline bool op_go_module_text(struct op_cursor module, struct op_elfaddr *start,
				     uint64_t *size)
{
	enum { WORDS_BEFORE_TEXT = 22 };

	op_take_bytes(&module, WORDS_BEFORE_TEXT * sizeof(uint64_t));

	uint64_t text = op_take_u64(&module), end = op_take_u64(&module);

	if (!text || end <= text)
		return false;
	start->v = text;
	*size = end - text;
	return true;
}
