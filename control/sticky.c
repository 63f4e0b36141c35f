/* Changes the settings file. */
#include "control/sticky.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "control/probe.h"
#include "libop/file.h"
#include "libop/settings/file.h"
#include "libop/store/session.h"
#include "libop/text.h"

#define NOT_WRITABLE "run as root or choose another --session-dir, and check the free space"

bool op_settings_from(struct op_settings *settings, const op_setting_changes *changes,
		      struct op_notes *notes, struct op_err *err)
{
	op_settings_init(settings);
	if (!op_settings_apply(settings, changes, err) || !op_settings_check(settings, notes, err))
		return false;
	for (size_t i = 0; i < settings->events.count; i++)
		if (!op_check_countable(settings->events.at[i], err))
			return false;
	return true;
}

bool op_sticky_prepare(struct op_sticky *sticky, const char *session_dir,
		       const op_setting_changes *changes, struct op_notes *notes,
		       struct op_err *err)
{
	OP_AUTO_SETTINGS struct op_settings typed = { 0 };

	sticky->path = op_settings_path(session_dir);
	op_settings_init(&sticky->settings);
	/* The command line by itself first, so that its faults are not blamed on the file. */
	return op_settings_from(&typed, changes, notes, err) &&
	       op_settings_read(sticky->path, &sticky->before, err) &&
	       op_settings_edit(&sticky->before, sticky->path, changes, &sticky->after, err) &&
	       op_settings_parse(&sticky->settings, &sticky->after, sticky->path, notes, err) &&
	       op_settings_check(&sticky->settings, notes, err);
}

bool op_replace_file(const char *path, const struct op_buffer *contents, struct op_err *err)
{
	OP_AUTO_FREE char *folder = op_strndup(path, (size_t)(op_base_name(path) - path));
	OP_AUTO_FREE char *draft = op_format("%s.%s.XXXXXX", folder, op_base_name(path));
	OP_AUTO_CLOSE int fd = mkostemp(draft, O_CLOEXEC);
	struct stat parent;

	if (fd < 0)
		return op_fail(err, errno, NOT_WRITABLE, "cannot write %s", path);
	if (!op_write_all(fd, contents->bytes, contents->size) || fchmod(fd, 0644) != 0 ||
	    stat(folder, &parent) != 0 ||
	    (!geteuid() && parent.st_uid && fchown(fd, parent.st_uid, (gid_t)-1) != 0) ||
	    fsync(fd) != 0 || rename(draft, path) != 0) {
		op_err_set(err, errno, NOT_WRITABLE, "cannot write %s", path);
		unlink(draft);
		return false;
	}
	return true;
}

bool op_sticky_write(struct op_sticky *sticky, struct op_err *err)
{
	sticky->written = op_replace_file(sticky->path, &sticky->after, err);
	return sticky->written;
}

void op_sticky_undo(struct op_sticky *sticky)
{
	struct op_err ignored;

	if (sticky->written && sticky->before.size)
		op_replace_file(sticky->path, &sticky->before, &ignored);
	else if (sticky->written)
		unlink(sticky->path);
	sticky->written = false;
}

void op_sticky_free(struct op_sticky *sticky)
{
	op_settings_free(&sticky->settings);
	op_buffer_free(&sticky->before);
	op_buffer_free(&sticky->after);
	free(sticky->path);
}

bool op_prepare_directory(const char *session_dir, const struct op_settings *settings,
			  struct op_notes *notes, struct op_err *err)
{
	struct op_readers readers = { .user = (uid_t)-1 };
	const char *sudo_user = getenv("SUDO_UID");
	uint64_t number;

	if (!geteuid() && sudo_user && op_parse_number(sudo_user, &number))
		readers.user = (uid_t)number;
	return op_settings_group(settings, &readers.group, err) &&
	       op_store_prepare(session_dir, &readers, notes, err);
}
