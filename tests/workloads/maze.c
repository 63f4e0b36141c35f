/* Never takes the same path of calls twice: maze [CPU-SECONDS] */
#include <stdint.h>
#include <stdlib.h>
#include <time.h>

#define DEPTH 60

static volatile uint64_t result;

static __attribute__((noinline)) void walk(uint64_t path, int depth)
{
	if (!depth) {
		for (int i = 0; i < 5000; i++)
			result += path;
	} else if (path & 1) {
		walk(path >> 1, depth - 1);
		result += 1;
	} else {
		walk(path >> 1, depth - 1);
		result += 2;
	}
}

int main(int argc, char **argv)
{
	clock_t end = (argc > 1 ? strtol(argv[1], NULL, 10) : 2) * CLOCKS_PER_SEC;

	for (uint64_t path = 1; clock() < end; path = path * UINT64_C(2862933555777941757) + 1)
		walk(path >> 4, DEPTH);
	return 0;
}
