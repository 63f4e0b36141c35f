/* Learns a process's user, age and own idea of its pid. */
#include "daemon/images/jit_owner.h"

#include <fcntl.h>
#include <unistd.h>

#include "libop/clock.h"
#include "libop/file.h"
#include "libop/task.h"

#define MAX_STATUS_SIZE ((size_t)1 << 20)
/* A file's time is as coarse as the kernel's timer. */
#define CLOCK_SLACK (20 * OP_MILLISECOND)

static bool read_status(uint32_t pid, struct op_buffer *text)
{
	OP_AUTO_FREE char *path = op_format("/proc/%u/status", pid);

	return op_read_file(AT_FDCWD, path, MAX_STATUS_SIZE, text);
}

/* The number at `place` on a line of the status, or the last if there are fewer. */
static bool status_number(const struct op_buffer *status, const char *label, unsigned place,
			  unsigned long *number)
{
	char *at = strstr(op_buffer_text(status), label);

	if (!at)
		return false;
	at += strlen(label);
	for (unsigned i = 0; i <= place && *at == '\t'; i++)
		*number = strtoul(at + 1, &at, 10);
	return true;
}

bool op_jit_owner_update(struct op_jit_owner *owner, uint32_t pid, int64_t seen)
{
	OP_AUTO_BUFFER struct op_buffer status = { 0 };
	unsigned long user = (uid_t)-1, own_pid = pid;
	struct op_task task;
	int64_t age;

	if (!read_status(pid, &status) || !status_number(&status, "\nUid:", 1, &user) ||
	    !op_task_read((pid_t)pid, &task))
		return false;
	age = op_clock(CLOCK_BOOTTIME) - (int64_t)task.birth * (OP_SECOND / sysconf(_SC_CLK_TCK));
	if (!owner->pid && op_monotonic_now() - age <= seen + CLOCK_SLACK) {
		status_number(&status, "\nNSpid:", UINT32_MAX, &own_pid);
		owner->pid = own_pid;
		owner->users[0] = user;
		owner->born = op_wall_now() - age - CLOCK_SLACK;
		owner->start_ticks = task.birth;
	}
	if (!owner->pid || task.birth != owner->start_ticks)
		return false;
	owner->users[1] = user;
	return true;
}

bool op_jit_owner_wrote(const struct op_jit_owner *owner, const struct stat *file)
{
	/* Unlike the modification time, this one cannot be set. */
	int64_t written = file->st_ctim.tv_sec * OP_SECOND + file->st_ctim.tv_nsec;

	/* A second link would let a stranger pass off any of that user's files. */
	return S_ISREG(file->st_mode) && file->st_nlink <= 1 &&
	       (file->st_uid == owner->users[0] || file->st_uid == owner->users[1]) &&
	       written >= owner->born && (!owner->died || written <= owner->died);
}
