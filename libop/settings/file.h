/* The settings file as text. People edit it, so a change rewrites only the lines of its key. */
#pragma once

#include "libop/bytes.h"
#include "libop/settings/settings.h"

/* SESSION-DIR/settings. The caller frees it. */
char *op_settings_path(const char *session_dir);
/* The file's bytes; none if it is missing. */
bool op_settings_read(const char *path, struct op_buffer *text, struct op_err *err);

/* Applies `text` on top of `settings`. An error names `path` and the line. With `notes`, it
 * also checks each line against this machine, as op_settings_check does. */
bool op_settings_parse(struct op_settings *settings, const struct op_buffer *text, const char *path,
		       struct op_notes *notes, struct op_err *err);

/* Writes `text` to `edited` with `changes` made. The old lines of a changed key may be bad. */
bool op_settings_edit(const struct op_buffer *text, const char *path,
		      const op_setting_changes *changes, struct op_buffer *edited,
		      struct op_err *err);
