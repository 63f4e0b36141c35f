/* Where oprofilefs is mounted, and who is using it. */
#include "control/module/users.h"

#include <fcntl.h>
#include <mntent.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "libop/file.h"
#include "libop/table.h"
#include "libop/task.h"
#include "libop/text.h"
#include "module/abi.h"

static struct mntent *next_mount(FILE *mounts)
{
	struct mntent *entry = NULL;

	while (mounts && (entry = getmntent(mounts)))
		if (!strcmp(entry->mnt_type, OPROFILEFS_NAME))
			break;
	return entry;
}

struct op_mount op_oprofilefs_mount(void)
{
	OP_AUTO_STREAM FILE *mounts = fopen("/proc/self/mounts", "re");
	struct op_mount mount = { 0 };

	for (struct mntent *entry; (entry = next_mount(mounts));) {
		if (strcmp(entry->mnt_dir, OPROFILEFS_MOUNT) != 0)
			continue;
		mount.present = true;
		mount.dir_is_ours = !strcmp(entry->mnt_fsname, OP_MOUNT_SOURCE_WITH_DIR);
		mount.ours = mount.dir_is_ours || !strcmp(entry->mnt_fsname, OP_MOUNT_SOURCE);
	}
	return mount;
}

bool op_oprofilefs_holder(struct op_buffer_holder *holder)
{
	long long pid;

	if (!op_read_number(OPROFILEFS_MOUNT "/holder", &pid) || !pid)
		return false;
	holder->pid = (pid_t)pid;
	if (!op_read_line(OPROFILEFS_MOUNT "/session_dir", holder->session_dir, PATH_MAX))
		*holder->session_dir = 0;
	return true;
}

static pid_t next_process(DIR *proc)
{
	uint64_t pid;

	for (struct dirent *entry; proc && (entry = readdir(proc));)
		if (op_parse_number(entry->d_name, &pid))
			return (pid_t)pid;
	return 0;
}

static void put_process(struct op_buffer *list, pid_t pid)
{
	struct op_task task;

	op_put_format(list, "pid %d (%s)", pid, op_task_read(pid, &task) ? task.name : "ended");
}

/* Asks for nothing that a file system could keep us waiting for, as a dead NFS server would. */
static bool lies_on(int dir, const char *link, dev_t device)
{
	struct statx file;

	return !statx(dir, link, AT_STATX_DONT_SYNC, 0, &file) &&
	       makedev(file.stx_dev_major, file.stx_dev_minor) == device;
}

static bool uses(pid_t pid, dev_t device)
{
	OP_AUTO_FREE char *path = op_format("/proc/%d/fd", pid);
	OP_AUTO_DIR DIR *fds = opendir(path);

	for (struct dirent *entry; fds && (entry = readdir(fds));)
		if (lies_on(dirfd(fds), entry->d_name, device))
			return true;
	return fds && lies_on(dirfd(fds), "../cwd", device);
}

char *op_oprofilefs_users(void)
{
	OP_AUTO_DIR DIR *proc = opendir("/proc");
	OP_AUTO_BUFFER struct op_buffer list = { 0 };
	struct stat root;

	if (!op_oprofilefs_mount().present || stat(OPROFILEFS_MOUNT, &root))
		return op_strdup("");
	for (pid_t pid; (pid = next_process(proc));) {
		if (!uses(pid, root.st_dev))
			continue;
		op_put_format(&list, "%s", list.size ? ", " : "");
		put_process(&list, pid);
	}
	return op_strdup(op_buffer_text(&list));
}

/* Lists the mounts that `pid` sees, unless its namespace is among those `seen`. */
static void put_mounts(struct op_buffer *list, pid_t pid, struct op_table *seen)
{
	OP_AUTO_FREE char *link = op_format("/proc/%d/ns/mnt", pid);
	OP_AUTO_FREE char *path = op_format("/proc/%d/mounts", pid);
	struct stat namespace;

	if (stat(link, &namespace) || op_table_find(seen, &namespace.st_ino))
		return;
	op_table_add(seen, &namespace.st_ino);

	OP_AUTO_STREAM FILE *mounts = fopen(path, "re");

	for (struct mntent *entry; (entry = next_mount(mounts));) {
		op_put_format(list, "%s%s", list->size ? ", " : "", entry->mnt_dir);
		if (pid == getpid())
			continue;
		op_put_format(list, " in the mount namespace of ");
		put_process(list, pid);
	}
}

char *op_oprofilefs_mounts(void)
{
	OP_AUTO_DIR DIR *proc = opendir("/proc");
	OP_AUTO_BUFFER struct op_buffer list = { 0 };
	OP_CLEANUP(op_table_free) struct op_table seen;

	op_table_init(&seen, sizeof(ino_t), sizeof(ino_t));
	put_mounts(&list, getpid(), &seen);
	for (pid_t pid; (pid = next_process(proc));)
		put_mounts(&list, pid, &seen);
	return op_strdup(op_buffer_text(&list));
}
