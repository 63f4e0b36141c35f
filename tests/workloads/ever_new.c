/* Runs COUNT binaries that have never been seen, deleting each: ever_new COUNT PROGRAM [ARGUMENTS]
 */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/sendfile.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	int program = argc > 2 ? open(argv[2], O_RDONLY | O_CLOEXEC) : -1;

	for (long left = program < 0 ? 0 : strtol(argv[1], NULL, 10); left > 0; left--) {
		int copy, status = 1;
		char path[64];

		snprintf(path, sizeof(path), "./new-%d-%ld", (int)getpid(), left);
		copy = open(path, O_WRONLY | O_CREAT | O_EXCL, 0755);
		if (sendfile(copy, program, &(off_t){ 0 }, 1 << 20) < 0 ||
		    dprintf(copy, "%s", path) < 0 || close(copy))
			return 1;
		if (fork() == 0) {
			execv(path, argv + 2);
			_exit(1);
		}
		if (wait(&status) < 0 || status || unlink(path))
			return 1;
	}
	return program < 0;
}
