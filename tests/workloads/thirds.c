/* A program that knows its own profile: thirds [CPU-SECONDS]
 *
 *   main > both_shares > large_share      about 60%
 *   main > both_shares > library_share    about 30%, in libthirds.so
 *   main > small_share                    about 10%
 *
 * It prints each function's name and the CPU seconds that it really took. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#ifdef __clang__
#define KEPT_APART __attribute__((noinline))
#else
#define KEPT_APART __attribute__((noipa))
#endif

uint64_t library_share(uint64_t steps);

static double large_seconds, library_seconds, small_seconds;
static volatile uint64_t result;

/* Adds the CPU time since the last call to an account. */
static void charge(double *account)
{
	static double last;
	struct timespec clock;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &clock);

	double now = (double)clock.tv_sec + 1e-9 * (double)clock.tv_nsec;

	*account += now - last;
	last = now;
}

static KEPT_APART uint64_t large_share(uint64_t steps)
{
	uint64_t state = steps | 1;

	for (uint64_t i = 0; i < steps; i++)
		state ^= (state << 5) + (state >> 11);
	return state;
}

static KEPT_APART uint64_t small_share(uint64_t steps)
{
	uint64_t state = steps | 1;

	for (uint64_t i = 0; i < steps; i++)
		state ^= (state << 13) + (state >> 17);
	return state;
}

static KEPT_APART void both_shares(uint64_t tenth)
{
	result = large_share(6 * tenth);
	charge(&large_seconds);
	result = library_share(3 * tenth);
	charge(&library_seconds);
}

int main(int argc, char **argv)
{
	double wanted = argc > 1 ? strtod(argv[1], NULL) : 2, starting = 0;

	charge(&starting);
	for (uint64_t round = 1; large_seconds + library_seconds + small_seconds < wanted;
	     round++) {
		/* Rounds of uneven length cannot fall into step with the sampling period. */
		uint64_t tenth = 1500000 + round * 2654435761U % 1500000;

		both_shares(tenth);
		result = small_share(tenth);
		charge(&small_seconds);
	}
	printf("large_share %.4f\nlibrary_share %.4f\nsmall_share %.4f\n", large_seconds,
	       library_seconds, small_seconds);
	return 0;
}
