/* A file system that hangs: hanging_fs MOUNT-POINT FILE
 * Every name in it is a copy of FILE that can be opened once. A second open gets no answer. */
#include <errno.h>
#include <fcntl.h>
#include <linux/fuse.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

static int device, file;
static char bytes[1 << 20];

static void reply(const struct fuse_in_header *request, int error, const void *body, size_t size)
{
	struct fuse_out_header header = { sizeof(header) + size, -error, request->unique };

	if (writev(device, (struct iovec[]){ { &header, sizeof(header) }, { (void *)body, size } },
		   2) < 0)
		perror("hanging_fs");
}

static struct fuse_attr attributes(uint64_t node)
{
	return (struct fuse_attr){ .ino = node,
				   .size = lseek(file, 0, SEEK_END),
				   .mode = 0755 | (node == FUSE_ROOT_ID ? S_IFDIR : S_IFREG),
				   .nlink = 1 };
}

static void serve(const struct fuse_in_header *request)
{
	static bool opened[256];
	const struct fuse_read_in *range = (const void *)(request + 1);
	unsigned char node = *(const unsigned char *)(request + 1); /* a name's first letter */

	if (request->opcode == FUSE_INIT) {
		struct fuse_init_out out = { .major = 7, .minor = 23, .max_write = 4096 };

		reply(request, 0, &out, sizeof(out));
	} else if (request->opcode == FUSE_LOOKUP) {
		struct fuse_entry_out out = { node, .entry_valid = 600, .attr = attributes(node) };

		reply(request, 0, &out, sizeof(out));
	} else if (request->opcode == FUSE_GETATTR) {
		struct fuse_attr_out out = { .attr = attributes(request->nodeid) };

		reply(request, 0, &out, sizeof(out));
	} else if (request->opcode == FUSE_OPEN) {
		if (!opened[request->nodeid % 256])
			reply(request, 0, &(struct fuse_open_out){ 0 },
			      sizeof(struct fuse_open_out));
		opened[request->nodeid % 256] = true;
	} else if (request->opcode == FUSE_READ) {
		reply(request, 0, bytes, pread(file, bytes, range->size, (off_t)range->offset));
	} else if (request->opcode != FUSE_FORGET && request->opcode != FUSE_INTERRUPT) {
		reply(request, ENOSYS, NULL, 0);
	}
}

int main(int argc, char **argv)
{
	static uint64_t request[8192];
	char options[128];

	device = open("/dev/fuse", O_RDWR);
	file = argc > 2 ? open(argv[2], O_RDONLY) : -1;
	snprintf(options, sizeof(options), "fd=%d,rootmode=40000,user_id=0,group_id=0", device);
	if (file < 0 || mount("hanging", argv[1], "fuse", 0, options)) {
		perror("hanging_fs");
		return 1;
	}
	while (read(device, request, sizeof(request)) > 0)
		serve((const void *)request);
	return 0;
}
