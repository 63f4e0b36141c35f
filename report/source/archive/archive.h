/* An archive is a session directory with one session, `current`, in a tar:
 *
 *   opkit-archive/FORMAT             says what this is, and its version
 *   opkit-archive/samples/current/
 *   opkit-archive/images/
 *   opkit-archive/root/              further debug data, by its path; it stands in for / */
#pragma once

#include "report/report.h"

#define OP_ARCHIVE_TOP "opkit-archive"
#define OP_ARCHIVE_MARK "FORMAT"
#define OP_ARCHIVE_FORMAT "opkit archive 1"
#define OP_ARCHIVE_ROOT "root"

struct op_member {
	char *name;   /* below the top */
	char *source; /* the file that holds its bytes */
};

struct op_members {
	struct op_member *at;
	size_t count, room;
	struct op_words binaries; /* among them, by the paths that they ran from */
};

/* Writes the report's samples under `scratch`, and lists them with every file that names them. */
bool op_archive_gather(struct op_report *report, const char *scratch, struct op_members *members,
		       struct op_err *err);
void op_members_free(struct op_members *members);

/* These two fail with a message in a build without libarchive. */
bool op_tar_write(int fd, const char *name, const struct op_members *members, struct op_err *err);
/* Makes only plain files and directories, and only inside `folder`. */
bool op_tar_unpack(const char *path, const char *folder, struct op_notes *notes,
		   struct op_err *err);

/* Creates `name` and its directories inside `folder`, which must hold no links. -1 and errno on
 * failure, with EINVAL for a name that leads outside. */
int op_create_inside(const char *folder, const char *name);
