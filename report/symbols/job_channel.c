/* The child's side of a job, and the passing of descriptors. */
#include "report/symbols/job_channel.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/socket.h>
#include <unistd.h>

#include "libop/file.h"
#include "libop/sandbox.h"

#define LEAST_MEMORY (UINT64_C(2) << 30)

struct op_job {
	int socket;
};

union descriptor_space {
	struct cmsghdr aligned;
	char bytes[CMSG_SPACE(sizeof(int))];
};

bool op_job_answer(int socket, int fd, int errnum)
{
	union descriptor_space space = { 0 };
	struct iovec data = { &errnum, sizeof(errnum) };
	struct msghdr message = { .msg_iov = &data, .msg_iovlen = 1 };

	if (fd >= 0) {
		message.msg_control = space.bytes;
		message.msg_controllen = sizeof(space.bytes);
		space.aligned = (struct cmsghdr){ .cmsg_len = CMSG_LEN(sizeof(fd)),
						  .cmsg_level = SOL_SOCKET,
						  .cmsg_type = SCM_RIGHTS };
		memcpy(CMSG_DATA(&space.aligned), &fd, sizeof(fd));
	}
	return sendmsg(socket, &message, MSG_DONTWAIT | MSG_NOSIGNAL) == sizeof(errnum);
}

static int await_answer(const struct op_job *job)
{
	union descriptor_space space = { 0 };
	int errnum = 0, fd = -1;
	struct iovec data = { &errnum, sizeof(errnum) };
	struct msghdr message = { .msg_iov = &data,
				  .msg_iovlen = 1,
				  .msg_control = space.bytes,
				  .msg_controllen = sizeof(space.bytes) };

	if (TEMP_FAILURE_RETRY(recvmsg(job->socket, &message, MSG_WAITALL)) != sizeof(errnum))
		_exit(EXIT_FAILURE);
	if (CMSG_FIRSTHDR(&message))
		memcpy(&fd, CMSG_DATA(&space.aligned), sizeof(fd));
	errno = errnum;
	return fd;
}

static void send_frame(const struct op_job *job, enum op_frame_kind kind, const void *bytes,
		       size_t size)
{
	OP_AUTO_BUFFER struct op_buffer head = { 0 };

	op_put_u8(&head, kind);
	op_put_u32(&head, (uint32_t)size);
	if (size > UINT32_MAX || !op_write_all(job->socket, head.bytes, head.size) ||
	    !op_write_all(job->socket, bytes, size))
		_exit(EXIT_FAILURE);
}

void op_job_send(struct op_job *job, struct op_buffer *message)
{
	send_frame(job, OP_JOB_MESSAGE, message->bytes, message->size);
	op_buffer_free(message);
}

int op_job_open(struct op_job *job, const char *path)
{
	send_frame(job, OP_JOB_OPEN, path, strlen(path) + 1);
	return await_answer(job);
}

int op_job_download(struct op_job *job, enum op_download what, const char *build_id)
{
	OP_AUTO_BUFFER struct op_buffer request = { 0 };

	op_put_u8(&request, what);
	op_put_string(&request, build_id);
	send_frame(job, OP_JOB_DOWNLOAD, request.bytes, request.size);
	return await_answer(job);
}

/* A parser must not write to the terminal or the report, nor run its parent's signal handlers. */
static void detach(int socket)
{
	int null = open("/dev/null", O_RDWR);

	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		if (fd != socket && (null < 0 || dup2(null, fd) < 0))
			close(fd);
	for (int number = 1; number < NSIG; number++)
		signal(number, SIG_DFL);
}

void op_job_main(const struct op_jobs *jobs, size_t index, int socket, unsigned cpu_seconds)
{
	uint64_t installed = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)getpagesize();
	struct op_sandbox_limits limits = { .memory = OP_MAX(LEAST_MEMORY, installed / 2),
					    .cpu_seconds = cpu_seconds,
					    .keep_fds = &socket,
					    .keep_count = 1 };
	struct op_job job = { socket };
	struct op_err err;

	detach(socket);
	if (!op_sandbox_enter(&limits, &err)) {
		send_frame(&job, OP_JOB_REFUSED, err.cause, strlen(err.cause) + 1);
		_exit(EXIT_FAILURE);
	}
	jobs->work(jobs->context, index, &job);
	send_frame(&job, OP_JOB_DONE, "", 0);
	_exit(EXIT_SUCCESS);
}
