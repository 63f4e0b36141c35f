/* A file system like a cluster's at its worst: plain_fs MOUNT-POINT, which shows the working
 * directory. It refuses shared mappings, and refuses and prints each lock and socket.
 * It also prints the name of every file that is made. */
#define FUSE_USE_VERSION 31
#include <dirent.h>
#include <errno.h>
#include <fuse3/fuse.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static int top;

static const char *inside(const char *path)
{
	return path[1] ? path + 1 : ".";
}

static int outcome(long result)
{
	return result < 0 ? -errno : (int)result;
}

static int refuse(const char *what, const char *path)
{
	dprintf(STDOUT_FILENO, "refused %s %s\n", what, path);
	return -ENOLCK;
}

static void *begin(struct fuse_conn_info *connection, struct fuse_config *config)
{
	config->direct_io = config->use_ino = 1;
	config->entry_timeout = config->attr_timeout = config->negative_timeout = 0;
	return connection;
}

static int get_status(const char *path, struct stat *status, struct fuse_file_info *file)
{
	return outcome(file ? fstat((int)file->fh, status)
			    : fstatat(top, inside(path), status, AT_SYMLINK_NOFOLLOW));
}

static int list(const char *path, void *names, fuse_fill_dir_t add, off_t at,
		struct fuse_file_info *file, enum fuse_readdir_flags flags)
{
	DIR *folder = fdopendir(openat(top, inside(path), O_RDONLY));

	(void)at, (void)file, (void)flags;
	for (struct dirent *entry; folder && (entry = readdir(folder));)
		add(names, entry->d_name, NULL, 0, 0);
	return folder ? closedir(folder) : -ENOENT;
}

static int create_file(const char *path, mode_t mode, struct fuse_file_info *file)
{
	int fd = openat(top, inside(path), file->flags, mode);

	if (fd >= 0 && file->flags & O_CREAT)
		dprintf(STDOUT_FILENO, "made %s\n", path);
	file->fh = (uint64_t)fd;
	return fd < 0 ? -errno : 0;
}

static int open_file(const char *path, struct fuse_file_info *file)
{
	return create_file(path, 0, file);
}

static int close_file(const char *path, struct fuse_file_info *file)
{
	(void)path;
	return close((int)file->fh);
}

static int read_file(const char *path, char *to, size_t size, off_t at, struct fuse_file_info *file)
{
	(void)path;
	return outcome(pread((int)file->fh, to, size, at));
}

static int write_file(const char *path, const char *from, size_t size, off_t at,
		      struct fuse_file_info *file)
{
	(void)path;
	return outcome(pwrite((int)file->fh, from, size, at));
}

static int make_folder(const char *path, mode_t mode)
{
	return outcome(mkdirat(top, inside(path), mode));
}

static int remove_folder(const char *path)
{
	return outcome(unlinkat(top, inside(path), AT_REMOVEDIR));
}

static int remove_file(const char *path)
{
	return outcome(unlinkat(top, inside(path), 0));
}

static int move(const char *from, const char *to, unsigned flags)
{
	return flags ? -EINVAL : outcome(renameat(top, inside(from), top, inside(to)));
}

static int make_link(const char *target, const char *path)
{
	return outcome(symlinkat(target, top, inside(path)));
}

static int read_link(const char *path, char *target, size_t size)
{
	memset(target, 0, size);
	return readlinkat(top, inside(path), target, size - 1) < 0 ? -errno : 0;
}

static int lock_range(const char *path, struct fuse_file_info *file, int verb, struct flock *range)
{
	(void)file, (void)verb;
	/* Every close unlocks. */
	return range->l_type == F_UNLCK ? 0 : refuse("lock", path);
}

static int lock_file(const char *path, struct fuse_file_info *file, int verb)
{
	(void)file, (void)verb;
	return refuse("flock", path);
}

static int make_node(const char *path, mode_t mode, dev_t device)
{
	(void)mode, (void)device;
	return refuse("socket", path);
}

int main(int argc, char **argv)
{
	static const struct fuse_operations operations = {
		.init = begin,
		.getattr = get_status,
		.readdir = list,
		.create = create_file,
		.open = open_file,
		.release = close_file,
		.read = read_file,
		.write = write_file,
		.mkdir = make_folder,
		.rmdir = remove_folder,
		.unlink = remove_file,
		.rename = move,
		.symlink = make_link,
		.readlink = read_link,
		.lock = lock_range,
		.flock = lock_file,
		.mknod = make_node,
	};

	top = open(".", O_RDONLY);
	return argc != 2 ||
	       fuse_main(3, ((char *[]){ argv[0], "-f", argv[1], NULL }), &operations, NULL);
}
