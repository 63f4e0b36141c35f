/* Which Debian package a file came from. */
#pragma once

#include <stddef.h>

#define OP_PACKAGE_LISTS "/var/lib/dpkg/info"

struct op_packaged_file {
	const char *path;
	char **package; /* NULL at first, and if none lists the file; the caller frees it */
};

void op_find_packages(const char *lists, const struct op_packaged_file *files, size_t count);
