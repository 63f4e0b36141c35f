/* Burns CPU in one function, whose name -DHOT=name sets: hot [CPU-MILLISECONDS [GATE]]
 * With a GATE, it first prints "ready" and sleeps until that file exists. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#ifndef HOT
#define HOT hot
#endif

void HOT(void);

__attribute__((noinline)) void HOT(void)
{
	for (volatile int i = 0; i < 200000; i++)
		;
}

int main(int argc, char **argv)
{
	long milliseconds = argc > 1 ? strtol(argv[1], NULL, 10) : 100;
	clock_t until;

	if (argc > 2) {
		puts("ready");
		fflush(stdout);
		while (access(argv[2], F_OK) != 0)
			usleep(5000);
	}
	until = clock() + milliseconds * (CLOCKS_PER_SEC / 1000);
	while (clock() < until)
		HOT();
	return 0;
}
