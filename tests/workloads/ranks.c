/* An MPI program with a slow rank: ranks SECONDS SLOW-RANK
 * Each rank computes for that much CPU time, and the slow one for twice as long, while the others
 * wait in a barrier. Each then prints its rank and its user time in seconds. */
#include <openmpi/mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <time.h>

static double cpu_seconds(void)
{
	struct timespec used;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
	return (double)used.tv_sec + (double)used.tv_nsec / 1e9;
}

__attribute__((noinline)) static void compute(double seconds)
{
	for (double end = cpu_seconds() + seconds; cpu_seconds() < end;)
		for (volatile int step = 0; step < 1000000; step++)
			continue;
}

int main(int argc, char **argv)
{
	struct rusage usage;
	int rank;

	if (argc != 3 || MPI_Init(&argc, &argv) || MPI_Comm_rank(MPI_COMM_WORLD, &rank))
		return 1;
	compute(strtod(argv[1], NULL) * (rank == strtol(argv[2], NULL, 10) ? 2 : 1));
	MPI_Barrier(MPI_COMM_WORLD);
	MPI_Finalize();
	getrusage(RUSAGE_SELF, &usage);
	printf("%d %ld.%06ld\n", rank, (long)usage.ru_utime.tv_sec, (long)usage.ru_utime.tv_usec);
	return 0;
}
