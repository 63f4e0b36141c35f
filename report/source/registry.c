/* Every kind of input, in the order that they are tried. */
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "report/source/source.h"

extern const struct op_source op_source_stream, op_source_perfdata, op_source_archive,
	op_source_unpacked_archive, op_source_oprofile, op_source_store;

static const struct op_source *const sources[] = {
	/* First, because a look at a pipe would use it up. */
	&op_source_stream,
	&op_source_perfdata,
	&op_source_archive,
	&op_source_unpacked_archive,
	&op_source_oprofile,
	/* Last, because it takes any directory, and explains what is missing there. */
	&op_source_store,
};

bool op_source_is_foreign(const char *directory)
{
	return op_source_oprofile.recognise(directory);
}

bool op_source_find(const char *path, const struct op_source **source, struct op_err *err)
{
	if (strcmp(path, "-") != 0 && euidaccess(path, R_OK) != 0)
		return op_fail(err, errno,
			       errno == EACCES ? "run as its owner, or ask for read permission"
					       : "check the path",
			       "cannot read %s", path);
	for (size_t i = 0; i < OP_LENGTH(sources); i++) {
		if (sources[i]->recognise(path)) {
			*source = sources[i];
			return true;
		}
	}
	return op_fail(err, 0, "give a session directory, an archive or a perf.data file",
		       "%s is not a kind of profile that can be read", path);
}
