/* Counts added up by event and application, or by event and the --by keys. */
#pragma once

#include "report/report.h"

struct op_series {
	op_id event;
	op_id path;   /* the application's, as a string; 0 with --by */
	op_id labels; /* only those of --by */
	uint32_t unused;
	struct op_amount total;
};

/* Fills `table` with rows of struct op_series, by event and then heaviest first. */
void op_series_gather(const struct op_report *report, struct op_table *table);
op_id op_series_of(const struct op_report *report, const struct op_table *table,
		   const struct op_count_key *count);

/* The fields that tell series apart: "app", or the --by keys. A value may be NULL. */
size_t op_series_fields(const struct op_report *report);
const char *op_series_key(const struct op_report *report, size_t field);
const char *op_series_value(const struct op_report *report, const struct op_series *series,
			    size_t field);
