/* Sessions that OProfile's daemon or operf wrote, in formats 0x12 and 0x13. */
#pragma once

#include "libop/bytes.h"
#include "libop/notes.h"
#include "libop/profile.h"

/* One session on its way into a profile. */
struct op_oprofile_import {
	struct op_profile *profile;
	op_id slice;
	const char *root; /* that binaries lie under; "" for this machine's */
	struct op_notes *notes;
	struct op_strings changed; /* binaries that are not the ones sampled */
};

/* One image, as a sample file's name gives it. */
struct op_oprofile_image {
	char *path;
	bool is_anonymous;
};

/* APP/{dep}/IMAGE[/{cg}/CALLEE]/EVENT.COUNT.MASK.TGID.TID.CPU */
struct op_oprofile_name {
	struct op_oprofile_image app, image, callee; /* the callee's path is NULL without {cg} */
	char *event;
	uint64_t count, mask;
	char tgid[24], tid[24], cpu[24]; /* "" when not separated */
};

/* `path` is relative to the session. Free the name whatever the result. */
bool op_oprofile_parse_name(const char *path, struct op_oprofile_name *name);
void op_oprofile_name_free(struct op_oprofile_name *name);

void op_oprofile_import_init(struct op_oprofile_import *import, const char *root,
			     struct op_notes *notes);
void op_oprofile_import_free(struct op_oprofile_import *import);
/* Notes a binary whose modification time differs. Every file goes here before any is added. */
void op_oprofile_check_file(struct op_oprofile_import *import, const char *path,
			    struct op_cursor head);
/* Adds what the file holds, and a note if that is not all it should. */
void op_oprofile_add_file(struct op_oprofile_import *import, const char *path,
			  struct op_cursor bytes);

struct op_oprofile_cpu {
	const char *type, *model;
};

/* The type is NULL for a number that is not known. */
struct op_oprofile_cpu op_oprofile_cpu(uint32_t version, uint32_t number);
const char *op_oprofile_describe_event(const char *name);
