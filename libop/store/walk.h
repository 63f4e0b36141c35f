/* Reading all that one writer has stored, while it may be sealing, merging and expiring. */
#pragma once

#include "libop/store/listing.h"
#include "libop/store/scan.h"

/* Visits the spans and ticks that may overlap the query, in the order of their numbers. */
bool op_walk_writer(const struct op_folder *writer, const struct op_query *query,
		    const struct op_scan *scan, struct op_err *err);
