/* A radix sort, field by field from the least significant, on only the bits that vary. */
#include "libop/store/sort.h"

#include <string.h>

#include "libop/memory.h"

#define DIGIT_BITS 11
#define DIGITS (1u << DIGIT_BITS)
#define AT(field) offsetof(struct op_count_key, field)

static const size_t orders[][8] = {
	[OP_ORDER_TO_STORE] = { AT(image), AT(event), AT(app), AT(labels), AT(offset), AT(stack),
				AT(data), AT(slice) },
	[OP_ORDER_TO_THIN] = { AT(image), AT(event), AT(app), AT(slice), AT(labels), AT(offset),
			       AT(stack), AT(data) },
};

/* Fills `values`, by id, and gives the bits in which they differ. */
static uint64_t gather(const struct op_table *counts, size_t field, uint64_t *values)
{
	uint64_t varying = 0;

	OP_EACH(id, counts) {
		const struct op_count_key *key = op_table_row(counts, id);

		values[id] = field == AT(offset) ? key->offset.v
						 : *(const op_id *)((const char *)key + field);
		varying |= values[id] ^ values[1];
	}
	return varying;
}

static void sort_by_digit(const uint64_t *values, unsigned shift, const op_id *from, op_id *to,
			  op_id count)
{
	op_id starts[DIGITS + 1] = { 0 };

	for (op_id id = 1; id <= count; id++)
		starts[(values[id] >> shift) % DIGITS + 1]++;
	for (size_t digit = 1; digit < DIGITS; digit++)
		starts[digit] += starts[digit - 1];
	for (op_id i = 0; i < count; i++)
		to[starts[(values[from[i]] >> shift) % DIGITS]++] = from[i];
}

op_id *op_sorted_counts(const struct op_table *counts, enum op_count_order order)
{
	size_t room = (size_t)counts->count + 1;
	OP_AUTO_FREE uint64_t *values = op_alloc(room, sizeof(*values));
	OP_AUTO_FREE op_id *spare = op_alloc(room, sizeof(*spare));
	op_id *ids = op_alloc(room, sizeof(*ids));

	OP_EACH(id, counts)
		ids[id - 1] = id;
	for (size_t field = OP_LENGTH(orders[order]); field--;) {
		uint64_t varying = gather(counts, orders[order][field], values);

		for (unsigned shift = 0; shift < 64; shift += DIGIT_BITS) {
			op_id *sorted = spare;

			if (!((varying >> shift) % DIGITS))
				continue;
			sort_by_digit(values, shift, ids, sorted, counts->count);
			spare = ids;
			ids = sorted;
		}
	}
	return ids;
}
