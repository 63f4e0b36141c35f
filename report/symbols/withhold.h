/* A fork takes time for each page that the child inherits, and there may be a fork for each image.
 * So the largest tables are kept from the children. */
#pragma once

#include "libop/table.h"

/* While it is withheld, a table must not grow, and a child must not touch it. */
void op_withhold_table(const struct op_table *table, bool withheld);
