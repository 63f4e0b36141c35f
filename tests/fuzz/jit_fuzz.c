/* Any bytes as a perf map and as a jitdump. */
#include "daemon/images/jit_code.h"
#include "libop/file.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	OP_AUTO_SYMBOL_WRITER struct op_symbol_writer *list = op_symbol_writer_create();
	OP_AUTO_STREAM FILE *file = size ? fmemopen((void *)data, size, "r") : NULL;
	struct op_jit_code code;

	if (!file)
		return 0;
	op_jit_code_init(&code);
	op_jit_read_perf_map(&code, file);
	rewind(file);
	op_jit_read_dump(&code, file);
	op_jit_list(&code, list);
	op_jit_code_free(&code);
	return 0;
}
