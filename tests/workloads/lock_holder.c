/* lock_holder FILE: a stand-in for a hung daemon. It locks FILE, says so, and ignores SIGTERM. */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	int fd = argc == 2 ? open(argv[1], O_RDWR | O_CREAT, 0600) : -1;

	signal(SIGTERM, SIG_IGN);
	if (fd < 0 || lockf(fd, F_TLOCK, 0) != 0) {
		perror("lock_holder");
		return 1;
	}
	puts("held");
	fflush(stdout);
	sleep(120);
	return 0;
}
