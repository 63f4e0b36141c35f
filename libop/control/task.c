/* Reads /proc/PID/stat. */
#include "libop/control/task.h"

#include <errno.h>
#include <fcntl.h>

#include "libop/file.h"

/* Numbered as in proc(5). */
enum { STATE_FIELD = 3, THREADS_FIELD = 20, BIRTH_FIELD = 22 };

static uint64_t number_in_field(const char *from_state, int field)
{
	for (int at = STATE_FIELD; from_state && at < field; at++)
		from_state = strchr(from_state + 1, ' ');
	return from_state ? strtoull(from_state, NULL, 10) : 0;
}

bool op_task_read(pid_t pid, struct op_task *task)
{
	OP_AUTO_FREE char *path = op_format("/proc/%d/stat", pid);
	OP_AUTO_BUFFER struct op_buffer stat = { 0 };

	if (!op_read_file(AT_FDCWD, path, 4096, &stat))
		return false;

	/* The name may itself hold spaces and parentheses. */
	const char *first = strchr(op_buffer_text(&stat), '(');
	const char *last = strrchr(op_buffer_text(&stat), ')');

	if (!first || !last || last < first || strlen(last) < 3) {
		errno = ESRCH;
		return false;
	}
	snprintf(task->name, sizeof(task->name), "%.*s", (int)(last - first - 1), first + 1);
	task->state = last[2];
	task->birth = number_in_field(last + 2, BIRTH_FIELD);
	/* The first thread is a zombie too while others outlive it. */
	task->ended = strchr("ZX", task->state) && number_in_field(last + 2, THREADS_FIELD) <= 1;
	return true;
}
