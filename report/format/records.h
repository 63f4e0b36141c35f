/* A table as flat records, one per event and row: what JSON and CSV both hold. */
#pragma once

#include "report/format/format.h"

struct op_record_visitor {
	/* Optional. Called once, after every note has been added and before the first record. */
	void (*begin)(void *context);
	/* Every record has the same members in the same order. With --details it has an array
	 * "details", and with --callgraph "callers" and "callees". It dies after the call. */
	void (*record)(void *context, json_object *record);
	void *context;
};

unsigned op_records_needs(const struct op_request *request);
bool op_records_visit(const struct op_report *report, const struct op_record_visitor *visitor,
		      struct op_err *err);
