/* The unwind tables in memory: one per identity, made on first use, within a budget of bytes.
 * For the draining thread; no call waits. */
#pragma once

#include "daemon/unwind/rules.h"
#include "daemon/unwind/unwind.h"

struct op_tables;

struct op_tables *op_tables_create(void);
void op_tables_destroy(struct op_tables *tables);
/* False when opd-cfi is not installed. */
bool op_tables_can_build(const struct op_tables *tables);
void op_tables_limit(struct op_tables *tables, size_t bytes);
/* Drops the less recently used half. */
void op_tables_shrink(struct op_tables *tables);
/* Asks for the image's table, if there is room and time to spare. */
void op_tables_prepare(struct op_tables *tables, struct op_image *image);
/* Takes in the tables that have been finished. Rules found earlier die here. */
void op_tables_collect(struct op_tables *tables);
/* NULL while the table is not ready; `soon` then says whether it is worth waiting for. */
const struct op_rule *op_tables_rule(struct op_tables *tables, struct op_place place,
				     enum op_machine machine, bool *soon);
