/* Where event names come from. Private to libop/events. */
#pragma once

#include "libop/events/event.h"

enum op_lookup {
	OP_LOOKUP_UNKNOWN, /* not one of this source's names: ask the next */
	OP_LOOKUP_FOUND,
	OP_LOOKUP_FAILED, /* its name, but unusable: err says why */
};

/* For a lookup: fills in err, and is OP_LOOKUP_FAILED. */
#define op_lookup_fail(...) (op_err_set(__VA_ARGS__), OP_LOOKUP_FAILED)

struct op_event_source {
	/* Fills in the name, description, kind and codes. event->mask is already set. */
	enum op_lookup (*find)(const char *name, struct op_event *event, struct op_err *err);
	void (*each)(op_event_visitor *visit, void *context);
};

extern const struct op_event_source op_generic_events, op_model_events, op_pmu_events,
	op_tracepoint_events;

void op_event_describe(struct op_event *event, enum op_event_kind kind, const char *name,
		       const char *description);
/* Fails with the names nearest to `name`. */
bool op_event_unknown(const char *name, struct op_err *err);
/* What op_model_events needs before it knows any name; NULL if nothing. */
const char *op_model_events_lack(void);
