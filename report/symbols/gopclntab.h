/* The table of functions that the Go runtime needs, and that stripping therefore leaves. */
#pragma once

#include "report/symbols/binary.h"
#include "report/symbols/extents.h"

/* Adds one extent per function, whose `what` is its name within `table`. `text` and `text_size`
 * are those of the .text section. False, with nothing added, for what is not such a table. */
bool op_gopclntab_parse(struct op_cursor table, struct op_elfaddr text, uint64_t text_size,
			struct op_extents *functions);
/* Adds nothing unless it is a Go program. */
void op_gopclntab_functions(const struct op_binary *binary, struct op_extents *functions);
