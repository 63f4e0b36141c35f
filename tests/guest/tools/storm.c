/* storm COUNT MICROSECONDS [COMMAND...]: that many children, one at a time with that pause.
 * Every other one runs COMMAND, and the rest exit at once. */
#include <err.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	if (argc < 3)
		errx(2, "usage: storm COUNT MICROSECONDS [COMMAND...]");
	for (long left = strtol(argv[1], NULL, 10); left > 0; left--) {
		pid_t child = fork();

		if (child < 0)
			err(1, "fork");
		if (!child) {
			if (argc > 3 && left % 2)
				execvp(argv[3], argv + 3);
			_exit(0);
		}
		waitpid(child, NULL, 0);
		usleep((useconds_t)strtol(argv[2], NULL, 10));
	}
	return 0;
}
