/* Any bytes as an OProfile sample file. Its path comes first, and ends with a zero byte. */
#include "report/source/oprofile/oprofile.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const char *const usual_paths[] = {
		"{root}/a/{dep}/{kern}/b/E.1.0.all.all.0",
		"{root}/a/{dep}/{anon:anon}/1.0x1.0x2/{cg}/{root}/b/E.1.0.1.1.all",
	};
	struct op_cursor file = op_cursor_over(data, size);
	OP_AUTO_NOTES struct op_notes notes = { 0 };
	const char *path = op_take_string(&file);
	struct op_oprofile_import import;

	op_oprofile_import_init(&import, "/nonexistent", &notes);
	op_oprofile_check_file(&import, path, file);
	op_oprofile_add_file(&import, path, file);
	for (size_t i = 0; i < OP_LENGTH(usual_paths); i++)
		op_oprofile_add_file(&import, usual_paths[i], file);
	op_oprofile_import_free(&import);
	return 0;
}
