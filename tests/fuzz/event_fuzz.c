/* Event specifications: any text gives a usable event, or an error with a remedy. */
#include "libop/events/event.h"
#include "libop/memory.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	OP_AUTO_FREE char *spec = op_strndup((const char *)bytes, size);
	struct op_event event;
	struct op_err err;

	if (!op_event_resolve(spec, &event, &err)) {
		if (!*err.cause || !*err.remedy)
			abort();
	} else if (!*event.name || (!event.kernel && !event.user) ||
		   (event.code_count == 0) != (event.kind == OP_EVENT_WAIT)) {
		abort();
	}
	return 0;
}
