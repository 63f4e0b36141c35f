/* The draft of an output file, and its removal by a signal. */
#include "report/command/part_file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "libop/memory.h"

static const int fatal_signals[] = { SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGXCPU, SIGXFSZ };
static char draft[PATH_MAX];
/* 0 without a draft. Children inherit the handler, and must leave the file alone. */
static volatile sig_atomic_t owner;

static void remove_and_die(int number)
{
	if (owner == getpid())
		unlink(draft);
	raise(number);
}

static void catch_fatal_signals(void)
{
	struct sigaction action = { .sa_handler = remove_and_die, .sa_flags = SA_RESETHAND }, old;

	for (size_t i = 0; i < OP_LENGTH(fatal_signals); i++)
		if (sigaction(fatal_signals[i], NULL, &old) == 0 && old.sa_handler == SIG_DFL)
			sigaction(fatal_signals[i], &action, NULL);
}

int op_part_file_open(const char *path, mode_t mode)
{
	if (snprintf(draft, sizeof(draft), "%s.%d.part", path, (int)getpid()) >= PATH_MAX) {
		errno = ENAMETOOLONG;
		return -1;
	}
	catch_fatal_signals();
	owner = getpid();

	int fd = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);

	if (fd < 0)
		owner = 0;
	return fd;
}

bool op_part_file_end(const char *path, bool keep)
{
	bool renamed = keep && rename(draft, path) == 0;
	int errnum = errno;

	if (!renamed)
		unlink(draft);
	owner = 0;
	errno = errnum;
	return renamed == keep;
}
