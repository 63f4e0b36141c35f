/* The bounds of functions, from the unwind tables that even a stripped binary keeps. */
#pragma once

#include "report/symbols/binary.h"
#include "report/symbols/extents.h"

/* Adds one extent per FDE, as far as the table makes sense. It is linked at `address`. */
void op_eh_frame_parse(struct op_cursor bytes, struct op_elfaddr address, bool wide,
		       struct op_extents *bounds);
/* Finds the table by its section, or else through its segment. The result is sorted. */
void op_eh_frame_bounds(const struct op_binary *binary, struct op_extents *bounds);
