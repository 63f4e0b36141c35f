/* Opening and closing a report's destination. */
#include "report/command/output.h"

#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "report/command/part_file.h"

static volatile sig_atomic_t pipe_closed;

static void on_closed_pipe(int signal_number)
{
	(void)signal_number;
	pipe_closed = 1;
}

/* NULL for none. */
static const char *pager_command(void)
{
	const char *command = getenv("OPKIT_PAGER"), *terminal = getenv("TERM");

	if (!command)
		command = getenv("PAGER");
	if (!terminal || strcmp(terminal, "dumb") == 0)
		return NULL;
	if (command)
		return *command ? command : NULL;
	return "if command -v less >/dev/null; then exec less; else exec cat; fi";
}

static void open_pager(struct op_output *output)
{
	const char *command = pager_command();

	if (!command)
		return;
	/* Leave at once if the report fits, pass colours, and do not clear the screen. */
	setenv("LESS", "FRX", 0);
	/* NOLINTNEXTLINE(cert-env33-c): by convention $PAGER is a shell command */
	FILE *pager = popen(command, "we");

	if (pager) {
		output->stream = pager;
		output->paged = true;
		/* Ctrl-C is the pager's now: leaving before it would strand the terminal. */
		signal(SIGINT, SIG_IGN);
	}
}

/* Only a plain file can be replaced by rename: not a link, a FIFO or /dev/null. */
static int open_draft(struct op_output *output)
{
	struct stat old;
	bool exists = lstat(output->path, &old) == 0;

	if (exists && (!S_ISREG(old.st_mode) || old.st_nlink > 1 || old.st_uid != geteuid() ||
		       access(output->path, W_OK) != 0))
		return -1;

	int fd = op_part_file_open(output->path, exists ? 0600 : 0666);

	if (fd < 0)
		return -1;
	if (exists)
		fchmod(fd, old.st_mode & 0777);
	output->drafted = true;
	return fd;
}

bool op_output_open(const struct op_request *request, const struct op_format *format,
		    struct op_output *output, struct op_err *err)
{
	/* A handler, because children would inherit SIG_IGN. */
	struct sigaction action = { .sa_handler = on_closed_pipe, .sa_flags = SA_RESTART };

	sigaction(SIGPIPE, &action, NULL);
	pipe_closed = 0;
	*output = (struct op_output){ .stream = stdout };
	if (format->direct)
		return true;
	if (!request->output) {
		if (request->columns && !request->no_pager)
			open_pager(output);
		return true;
	}
	output->path = request->output;

	int fd = open_draft(output);

	output->stream = fd >= 0 ? fdopen(fd, "w") : fopen(output->path, "we");
	return output->stream ||
	       op_fail(err, errno, "choose another place with -o", "cannot write %s", output->path);
}

bool op_output_close(struct op_output *output, bool keep, struct op_err *err)
{
	int failure = 0;

	if (fflush(output->stream) != 0 || ferror(output->stream))
		failure = errno ? errno : EIO;
	if (failure && pipe_closed) {
		output->reader_left = !output->paged;
		failure = 0;
	}
	if (output->paged) {
		int status = pclose(output->stream);

		if (keep && WIFEXITED(status) && WEXITSTATUS(status) >= 126)
			return op_fail(err, 0, "set PAGER to another, or add --no-pager",
				       "cannot run the pager '%s'", pager_command());
	} else if (output->path && fclose(output->stream) != 0 && !failure) {
		failure = errno;
	}
	if (output->drafted && !op_part_file_end(output->path, keep && !failure))
		failure = errno;
	return !keep || !failure ||
	       op_fail(err, failure, "make room, or write it elsewhere", "cannot write %s",
		       output->path ? output->path : "the report");
}
