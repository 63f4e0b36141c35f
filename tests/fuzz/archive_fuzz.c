/* Any bytes as a tar file, with its checksums put right. Nothing may appear beside its folder. */
#include "report/source/archive/archive.h"
#include "tests/fuzz/fuzz.h"

enum { BLOCK = 512, SUM_AT = 148, SUM_SIZE = 8, MAGIC_AT = 257 };

static void mend_header(unsigned char *header)
{
	unsigned sum = 0;

	memset(header + SUM_AT, ' ', SUM_SIZE);
	for (int i = 0; i < BLOCK; i++)
		sum += header[i];
	snprintf((char *)header + SUM_AT, SUM_SIZE, "%06o", sum);
}

/* Were the guard to fail, such a name could lead out of our own directory. */
static bool climbs_twice(const uint8_t *data, size_t size)
{
	const uint8_t *first = size ? memmem(data, size, "..", 2) : NULL;

	return first && memmem(first + 2, size - (size_t)(first + 2 - data), "..", 2);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	OP_AUTO_FREE char *fence = op_format("%s/fence", fuzz_folder());
	OP_AUTO_FREE char *folder = op_format("%s/unpacked", fence);
	OP_AUTO_NOTES struct op_notes notes = { 0 };
	OP_AUTO_BUFFER struct op_buffer tar = { 0 };
	struct op_err err;

	if (climbs_twice(data, size))
		return 0;
	op_put(&tar, data, size);
	for (size_t at = 0; at + BLOCK <= size; at += BLOCK)
		if (!memcmp(tar.bytes + at + MAGIC_AT, "ustar", 5))
			mend_header(tar.bytes + at);

	OP_AUTO_CLOSE int fd = fuzz_file(tar.bytes, size);
	OP_AUTO_FREE char *path = op_format("/proc/self/fd/%d", fd);

	if (!op_make_dirs(folder, 0700))
		abort();
	op_tar_unpack(path, folder, &notes, &err);
	if (!op_remove_tree(AT_FDCWD, folder) || rmdir(fence))
		abort();
	return 0;
}
