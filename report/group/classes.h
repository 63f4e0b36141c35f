/* Which column a count belongs in. */
#pragma once

#include "report/group/rows.h"

struct op_class_map {
	size_t events;
	uint32_t *values;  /* per set of labels: its axis value's number */
	uint32_t *classes; /* per axis value and event: an index of rows->classes */
};

/* Fills in rows->classes, with their totals. */
void op_classes_build(struct op_rows *rows, struct op_class_map *map);
void op_class_map_free(struct op_class_map *map);

static inline uint32_t *op_class_entry(const struct op_class_map *map,
				       const struct op_count_key *key)
{
	return &map->classes[map->values[key->labels] * map->events + key->event];
}

/* Orders values of labels: numbers by size, then texts, then NULL. */
int op_compare_values(const char *a, const char *b);
