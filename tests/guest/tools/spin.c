/* spin STEPS: a fixed amount of work, so that its CPU time shows what sampling takes from it. */
#include <stdlib.h>

static __attribute__((noinline)) void brief_work(long steps)
{
	for (volatile long step = 0; step < steps; step++)
		;
}

int main(int argc, char **argv)
{
	brief_work(argc > 1 ? strtol(argv[1], NULL, 10) : 0);
	return 0;
}
