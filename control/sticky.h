/* Keeps settings in the session directory, and takes a change back if it does not work. */
#pragma once

#include "libop/bytes.h"
#include "libop/settings/settings.h"

struct op_sticky {
	struct op_settings settings; /* with the changes made */
	char *path;
	struct op_buffer before, after;
	bool written;
};

/* Reads the file, makes `changes` in memory, and checks the result against this machine. */
bool op_sticky_prepare(struct op_sticky *sticky, const char *session_dir,
		       const op_setting_changes *changes, struct op_notes *notes,
		       struct op_err *err);
bool op_sticky_write(struct op_sticky *sticky, struct op_err *err);
/* Puts the old file back, if it has been replaced. */
void op_sticky_undo(struct op_sticky *sticky);
void op_sticky_free(struct op_sticky *sticky);

#define OP_AUTO_STICKY OP_CLEANUP(op_sticky_free)

/* The defaults with `changes` made, checked against this machine. */
bool op_settings_from(struct op_settings *settings, const op_setting_changes *changes,
		      struct op_notes *notes, struct op_err *err);
/* Makes the session directory, for its owner, the user who ran sudo and --group to read. */
bool op_prepare_directory(const char *session_dir, const struct op_settings *settings,
			  struct op_notes *notes, struct op_err *err);
/* Replaces a small file in one step. The new one belongs to its directory's owner. */
bool op_replace_file(const char *path, const struct op_buffer *contents, struct op_err *err);
