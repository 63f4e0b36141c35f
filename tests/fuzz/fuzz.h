/* What the fuzz targets share. */
#pragma once

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#include "libop/file.h"
#include "libop/store/envelope.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* A descriptor, at the start of a file with these bytes. */
static inline int fuzz_file(const void *bytes, size_t size)
{
	int fd = memfd_create("input", MFD_CLOEXEC);

	if (fd < 0 || !op_write_all(fd, bytes, size) || lseek(fd, 0, SEEK_SET))
		abort();
	return fd;
}

static inline void fuzz_write(const char *path, const void *bytes, size_t size)
{
	OP_AUTO_FREE char *folder = op_strndup(path, (size_t)(op_base_name(path) - path));
	OP_AUTO_CLOSE int fd = op_make_dirs(folder, 0700) ? creat(path, 0600) : -1;

	if (fd < 0 || !op_write_all(fd, bytes, size))
		abort();
}

static inline const char *fuzz_folder(void);

static inline void fuzz_remove_folder(void)
{
	op_remove_tree(AT_FDCWD, fuzz_folder());
}

/* A directory that lasts as long as the program. */
static inline const char *fuzz_folder(void)
{
	static char *path;

	if (!path) {
		path = op_format("%s/opkit-fuzz.XXXXXX", getenv("TMPDIR") ?: "/tmp");
		if (!mkdtemp(path) || atexit(fuzz_remove_folder))
			abort();
	}
	return path;
}

/* Writes a file of the store with its checksums put right, or no input would get past them. */
static inline void fuzz_write_stored(const char *path, const void *data, size_t size)
{
	OP_AUTO_BUFFER struct op_buffer file = { 0 };

	op_put(&file, data, size);
	for (size_t at = 0; at + OP_ENVELOPE_HEADER <= size; at++) {
		uint64_t length = op_envelope_size(file.bytes + at, NULL);

		if (!length || length > size - at)
			continue;

		unsigned char *payload = file.bytes + at + OP_ENVELOPE_HEADER;
		uint64_t sum = htole64(XXH3_64bits(payload, length - OP_ENVELOPE_HEADER));

		memcpy(payload - sizeof(sum), &sum, sizeof(sum));
		at += length - 1;
	}
	fuzz_write(path, file.bytes, size);
}
