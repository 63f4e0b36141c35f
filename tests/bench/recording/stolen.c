/* stolen SECONDS: prints the percentage of a busy thread's time that interrupts take from it.
 *
 * It reads the clock in a loop and adds up the jumps. That shows the kernel's cost of taking
 * samples on a machine whose speed varies by far more than that. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum {
	/* A longer jump is another task's turn, or the hypervisor's. */
	SHORTEST_NS = 500,
	LONGEST_NS = 200000,
	/* The kernel copies only as much stack as there is. This is about what Python has. */
	STACK_BYTES = 8192,
};

static int64_t now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000LL + time.tv_nsec;
}

int main(int argc, char **argv)
{
	volatile char stack[STACK_BYTES];
	int64_t wanted = (int64_t)(1e9 * (argc > 1 ? strtod(argv[1], NULL) : 1));
	int64_t ran = 0, stolen = 0;

	for (size_t i = 0; i < sizeof(stack); i++)
		stack[i] = 1;
	for (int64_t began = now(), last = began; last - began < wanted;) {
		int64_t jump = now() - last;

		last += jump;
		if (jump < SHORTEST_NS)
			ran += jump;
		else if (jump < LONGEST_NS)
			stolen += jump;
	}
	printf("%.4f\n", ran ? 100 * (double)stolen / (double)(ran + stolen) : 100);
	return 0;
}
