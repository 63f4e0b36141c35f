/* crowd COUNT MILLISECONDS: makes COUNT sleeping processes and prints "ready". When its input ends,
 * each in turn works for that long in take_turn. All live until the last has finished. */
#include <err.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

void take_turn(void);

__attribute__((noinline)) void take_turn(void)
{
	for (volatile int i = 0; i < 100000; i++)
		;
}

static _Noreturn void be_member(long milliseconds)
{
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	raise(SIGSTOP);
	for (clock_t until = clock() + milliseconds * (CLOCKS_PER_SEC / 1000); clock() < until;)
		take_turn();
	raise(SIGSTOP);
	_exit(0);
}

static void await_stop(pid_t member)
{
	if (member < 0 || waitpid(member, NULL, WUNTRACED) != member)
		err(1, "a member of the crowd is missing");
}

int main(int argc, char **argv)
{
	if (argc != 3)
		errx(1, "usage: crowd COUNT MILLISECONDS");

	long count = strtol(argv[1], NULL, 10);
	pid_t *members = calloc((size_t)count, sizeof(*members));

	if (!members)
		err(1, "calloc");
	for (long i = 0; i < count; i++) {
		members[i] = fork();
		if (!members[i])
			be_member(strtol(argv[2], NULL, 10));
		await_stop(members[i]);
	}
	puts("ready");
	fflush(stdout);
	while (getchar() != EOF)
		continue;
	for (long i = 0; i < count; i++) {
		kill(members[i], SIGCONT);
		await_stop(members[i]);
	}
	for (long i = 0; i < count; i++) {
		kill(members[i], SIGCONT);
		waitpid(members[i], NULL, 0);
	}
	free(members);
	return 0;
}
