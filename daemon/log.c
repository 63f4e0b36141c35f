/* Writing the log. The file is opened for each line, so it may be deleted or rotated freely. */
#include "daemon/log.h"

#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <sys/stat.h>
#include <unistd.h>

#include "libop/clock.h"
#include "libop/confine/trust.h"
#include "libop/file.h"
#include "libop/text.h"

#define LOG_NAME "opd.log"
#define MAX_LOG_BYTES (1 << 20)

/* Both are set before any thread starts. */
static enum op_log_level wanted_level = OP_LOG_CHANGES;
static char log_dir[PATH_MAX];

void op_log_set_level(enum op_log_level level)
{
	wanted_level = level;
}

void op_log_to_file(const char *session_dir)
{
	snprintf(log_dir, sizeof(log_dir), "%s", session_dir);
}

static void append_to_file(const char *text)
{
	OP_AUTO_CLOSE int dir = op_open_dir(log_dir);
	OP_AUTO_CLOSE int fd =
		openat(dir, LOG_NAME,
		       O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK, 0640);
	struct stat status;

	/* Someone else may own the directory, and have linked another file here. */
	if (fd < 0 || fstat(fd, &status) || !S_ISREG(status.st_mode) || status.st_nlink != 1)
		return;

	OP_AUTO_FREE char *line = op_format("%s %s\n", op_utc_text(op_wall_now()).text, text);

	op_write_all(fd, line, strlen(line));
	if (status.st_size > MAX_LOG_BYTES)
		renameat(dir, LOG_NAME, dir, LOG_NAME ".1");
}

void op_log(enum op_log_level level, const char *format, ...)
{
	char text[2048];
	va_list arguments;

	if (level > wanted_level)
		return;
	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);

	OP_AUTO_FREE char *printable = op_printable(text);

	if (log_dir[0])
		append_to_file(printable);
	else
		fprintf(stderr, "opd: %s\n", printable);
}

void op_log_error(const struct op_err *err)
{
	op_log(OP_LOG_ERRORS, "%s%s%s", err->cause, err->remedy[0] ? "; " : "", err->remedy);
}

void op_log_notes(const struct op_notes *notes)
{
	for (size_t i = 0; i < notes->count; i++)
		op_log(OP_LOG_CHANGES, "%s", notes->at[i]);
}
