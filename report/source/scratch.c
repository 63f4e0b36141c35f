/* Temporary directories. A child process removes each, so that not even SIGKILL leaves one. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "libop/file.h"
#include "report/source/source.h"

/* Holding on to the output would keep a pipeline from ending. */
static void close_all_but(int kept)
{
	OP_AUTO_DIR DIR *open_files = opendir("/proc/self/fd");

	for (struct dirent *entry; open_files && (entry = readdir(open_files));) {
		int fd = (int)strtol(entry->d_name, NULL, 10);

		if (fd != kept && fd != dirfd(open_files))
			close(fd);
	}
}

static _Noreturn void sweep_when_told(int fd, const char *path)
{
	sigset_t all;
	char byte;

	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, NULL);
	setpgid(0, 0);
	close_all_but(fd);
	while (read(fd, &byte, 1) < 0 && errno == EINTR)
		continue;
	_exit(!op_remove_tree(AT_FDCWD, path));
}

static bool start_sweeper(struct op_reading *reading, const char *path)
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
		return false;
	reading->sweeper.pid = fork();
	if (reading->sweeper.pid == 0) {
		close(ends[0]);
		sweep_when_told(ends[1], path);
	}
	op_close(&ends[1]);
	if (reading->sweeper.pid < 0)
		op_close(&ends[0]);
	reading->sweeper.fd = ends[0];
	return reading->sweeper.pid > 0;
}

bool op_reading_make_scratch(struct op_reading *reading, struct op_err *err)
{
	const char *given = getenv("TMPDIR"), *parent = given && *given ? given : "/tmp";
	OP_AUTO_FREE char *path = op_format("%s/oprep.XXXXXX", parent);

	if (reading->scratch)
		return true;
	if (!mkdtemp(path))
		return op_fail(err, errno, "set TMPDIR to a directory that can be written",
			       "cannot make a temporary directory in %s", parent);
	if (!start_sweeper(reading, path)) {
		op_err_set(err, errno, "try again with fewer processes running",
			   "cannot start a process");
		rmdir(path);
		return false;
	}
	reading->scratch = op_absolute_path(path);
	return true;
}

void op_reading_finish(struct op_reading *reading)
{
	if (reading->sweeper.pid > 0) {
		/* Not by close: a forked child may hold a copy. */
		shutdown(reading->sweeper.fd, SHUT_WR);
		close(reading->sweeper.fd);
		while (waitpid(reading->sweeper.pid, NULL, 0) < 0 && errno == EINTR)
			continue;
	}
	free(reading->store);
	free(reading->root);
	free(reading->scratch);
	*reading = (struct op_reading){ 0 };
}
