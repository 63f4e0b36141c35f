/* Forking away from the terminal, and sd_notify(3)'s protocol. */
#include "daemon/service/detach.h"

#include <errno.h>
#include <fcntl.h>
#include <stddef.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "libop/clock.h"
#include "libop/confine/sandbox.h"
#include "libop/control/protocol.h"
#include "libop/file.h"

static _Noreturn void exit_with_outcome(int fd)
{
	struct op_notes notes = { 0 };
	struct op_err err;
	bool started = op_reply_receive(fd, 2 * OP_MINUTE, NULL, &notes, &err);

	op_notes_print(stderr, "opd", &notes);
	if (!started)
		op_err_print(stderr, "opd", &err);
	_exit(started ? EXIT_SUCCESS : EXIT_FAILURE);
}

static bool leave_terminal(int *ready_fd)
{
	/* It may be one of the three that are about to be replaced. */
	int moved = fcntl(*ready_fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	int nothing = open("/dev/null", O_RDWR);

	if (moved < 0 || nothing < 0 || setsid() < 0 || chdir("/"))
		return false;
	*ready_fd = moved;
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		dup2(nothing, fd);
	op_close_all_but(&moved, 1);
	return true;
}

bool op_detach(int *ready_fd, struct op_err *err)
{
	int ends[2] = { -1, *ready_fd };
	pid_t child = *ready_fd >= 0 || !pipe2(ends, O_CLOEXEC) ? fork() : -1;

	if (child > 0 && ends[0] < 0)
		_exit(EXIT_SUCCESS);
	if (child > 0) {
		close(ends[1]);
		exit_with_outcome(ends[0]);
	}
	if (!child)
		*ready_fd = ends[1];
	if (child < 0 || !leave_terminal(ready_fd))
		return op_fail(err, errno,
			       "check the limits on processes and open files (ulimit -a)",
			       "cannot detach the daemon");
	return true;
}

void op_notify_supervisor(const char *state)
{
	const char *path = getenv("NOTIFY_SOCKET");
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	size_t length = path ? strlen(path) : 0;

	if (!length || length > sizeof(address.sun_path))
		return;
	memcpy(address.sun_path, path, length);
	if (path[0] == '@')
		address.sun_path[0] = 0;

	OP_AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);

	sendto(fd, state, strlen(state), MSG_NOSIGNAL | MSG_DONTWAIT, (struct sockaddr *)&address,
	       (socklen_t)(offsetof(struct sockaddr_un, sun_path) + length));
}
