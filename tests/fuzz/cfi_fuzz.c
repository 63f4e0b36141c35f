/* Any bytes as an ELF file: what opd-cfi makes of them must be a table that opd accepts. */
#include "daemon/unwind/cfi/draft.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	OP_AUTO_BUFFER struct op_buffer file = { 0 }, table = { 0 };
	struct op_rules rules;
	struct op_err err;

	elf_version(EV_CURRENT);
	op_put(&file, data, size);
	if (op_compile_rules(elf_memory((char *)file.bytes, size), &table, &err) &&
	    !op_rules_read(op_cursor_over(table.bytes, table.size), &rules))
		abort();
	return 0;
}
