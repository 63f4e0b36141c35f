/* Looking many keys up in a table that is larger than the caches. A lookup waits for a slot and
 * then for a row. Taking each step for all the keys before the next makes those waits overlap. */
#pragma once

#include "libop/table.h"

uint32_t op_table_hash(const struct op_table *table, const void *key);

static inline void op_table_fetch_slot(const struct op_table *table, uint32_t hash)
{
	__builtin_prefetch(&table->slots[hash & table->slot_mask]);
}

/* The first row with this hash, whose key may yet differ; or 0. It is being fetched. */
static inline op_id op_table_guess(const struct op_table *table, uint32_t hash)
{
	uint64_t slot;

	for (uint32_t at = hash; (slot = table->slots[at & table->slot_mask]); at++)
		if (slot >> 32 == hash)
			break;
	__builtin_prefetch(op_table_row(table, (op_id)slot));
	__builtin_prefetch((char *)op_table_row(table, (op_id)slot) + table->row_size - 1);
	return (op_id)slot;
}

/* As op_table_add. The hash may be the caller's own, but then other calls do not find the row,
 * and it cannot be removed. */
op_id op_table_add_hashed(struct op_table *table, const void *key, uint32_t hash);
/* Makes the index large enough for this many rows, in one step. */
void op_table_expect(struct op_table *table, op_id rows);
