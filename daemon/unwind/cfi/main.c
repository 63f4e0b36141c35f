/* opd-cfi: turns the ELF file on standard input into an unwind table on standard output.
 * Any user can make opd look at any file, so the parsing is done here, without privileges. */
#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "daemon/unwind/cfi/draft.h"
#include "libop/confine/sandbox.h"
#include "libop/file.h"

static bool convert(struct op_err *err)
{
	const char *remedy = "opd runs this program by itself";
	OP_AUTO_BUFFER struct op_buffer table = { 0 };
	struct stat input;

	if (fstat(STDIN_FILENO, &input) || !S_ISREG(input.st_mode))
		return op_fail(err, 0, remedy, "standard input is not a file");

	/* The file itself is mapped, and only the parts that are read take memory. */
	struct op_sandbox_limits limits = { .memory = (uint64_t)input.st_size + (1U << 30),
					    .cpu_seconds = 20 };

	elf_version(EV_CURRENT);
	if (!op_sandbox_enter(&limits, err) ||
	    !op_compile_rules(elf_begin(STDIN_FILENO, ELF_C_READ_MMAP_PRIVATE, NULL), &table, err))
		return false;
	return op_write_all(STDOUT_FILENO, table.bytes, table.size) ||
	       op_fail(err, errno, remedy, "cannot write the table");
}

int main(void)
{
	struct op_err err;

	if (convert(&err))
		_exit(EXIT_SUCCESS);
	op_err_print(stderr, "opd-cfi", &err);
	_exit(EXIT_FAILURE);
}
