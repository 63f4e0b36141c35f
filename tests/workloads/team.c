/* team SECONDS [FILE]: each OpenMP thread spins for that much CPU time. With FILE, the program
 * then makes that file and waits to be killed, ignoring SIGTERM. */
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

__attribute__((noinline)) static void spin(double seconds)
{
	for (struct timespec used = { 0 };
	     (double)used.tv_sec + (double)used.tv_nsec / 1e9 < seconds;
	     clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used))
		for (volatile int step = 0; step < 500000; step++)
			continue;
}

int main(int argc, char **argv)
{
	if (argc < 2)
		return 1;
#pragma omp parallel
	spin(strtod(argv[1], NULL));
	if (argc > 2) {
		signal(SIGTERM, SIG_IGN);
		close(creat(argv[2], 0644));
		sleep(120);
	}
	return 0;
}
