/* The table of functions and lines that the Go runtime needs, and that stripping therefore leaves.
 */
#pragma once

#include "report/symbols/binary.h"
#include "report/symbols/extents.h"

/* Everything that it gives points into the bytes that it was read from. */
struct op_go_table {
	uint64_t count, text;
	unsigned field_size; /* of an entry's address and of its offset */
	unsigned quantum;    /* the size of the smallest instruction */
	struct op_cursor names, units, files, values, functions;
};

/* `text` and `text_size` are those of the .text section. False for what is not such a table. */
bool op_go_table_parse(struct op_cursor bytes, struct op_elfaddr text, uint64_t text_size,
		       struct op_go_table *table);
/* False unless it is a Go program. */
bool op_go_table_find(const struct op_binary *binary, struct op_go_table *table);
/* Adds one extent per function, whose `what` is its name. */
void op_go_functions(const struct op_go_table *table, struct op_extents *functions);
/* Gives the file, or NULL. */
const char *op_go_line(const struct op_go_table *table, struct op_elfaddr address, unsigned *line);
