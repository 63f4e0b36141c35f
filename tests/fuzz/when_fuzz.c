/* Any text as --since and --until. */
#include "libop/clock.h"
#include "libop/memory.h"
#include "libop/when.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	OP_AUTO_FREE char *text = op_strndup((const char *)data, size);
	int64_t now = INT64_C(1798196400) * OP_SECOND, since, until;
	struct op_err err;

	if (op_parse_stretch(text, "03:15", now, &since, &until, &err) && until <= since)
		abort();
	op_parse_stretch("1h", text, now, &since, &until, &err);
	return 0;
}
