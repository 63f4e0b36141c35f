/* A workload that knows its own waits. Usage: waiter [MILLISECONDS-EACH [ROUNDS]], or waiter stuck
 * One thread waits for a held mutex, sleeps, and reads a pipe, then prints the seconds that each
 * took by the clock, and its whole time off the CPU. "stuck" waits for the mutex for a minute. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define KEPT __attribute__((noipa))

pthread_mutex_t ledger_lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_int held;
static int ends[2];
static long pause_microseconds;
static double for_mutex, for_sleep, for_pipe;

static double seconds(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

KEPT void *hold_mutex(void *unused)
{
	pthread_mutex_lock(&ledger_lock);
	held = 1;
	usleep(3 * pause_microseconds);
	pthread_mutex_unlock(&ledger_lock);
	return unused;
}

KEPT void *write_late(void *unused)
{
	usleep(pause_microseconds);
	return write(ends[1], "", 1) == 1 ? unused : NULL;
}

KEPT void wait_for_mutex(void)
{
	for_mutex -= seconds(CLOCK_MONOTONIC);
	pthread_mutex_lock(&ledger_lock);
	for_mutex += seconds(CLOCK_MONOTONIC);
	pthread_mutex_unlock(&ledger_lock);
}

KEPT void wait_in_sleep(void)
{
	for_sleep -= seconds(CLOCK_MONOTONIC);
	usleep(2 * pause_microseconds);
	for_sleep += seconds(CLOCK_MONOTONIC);
}

KEPT void wait_for_pipe(void)
{
	char byte;

	for_pipe -= seconds(CLOCK_MONOTONIC);
	if (read(ends[0], &byte, 1) != 1)
		exit(1);
	for_pipe += seconds(CLOCK_MONOTONIC);
}

static void one_round(void)
{
	pthread_t holder, writer;

	held = 0;
	pthread_create(&holder, NULL, hold_mutex, NULL);
	while (!held)
		continue;
	wait_for_mutex();
	wait_in_sleep();
	pthread_create(&writer, NULL, write_late, NULL);
	wait_for_pipe();
	pthread_detach(holder);
	pthread_detach(writer);
}

int main(int argc, char **argv)
{
	double off_cpu = seconds(CLOCK_THREAD_CPUTIME_ID) - seconds(CLOCK_MONOTONIC);
	int rounds = argc > 2 ? atoi(argv[2]) : 1;

	pause_microseconds = 1000 * (argc < 2			? 100
				     : strcmp(argv[1], "stuck") ? atol(argv[1])
								: 20000);
	if (pipe(ends))
		return 1;
	while (rounds-- > 0)
		one_round();
	off_cpu += seconds(CLOCK_MONOTONIC) - seconds(CLOCK_THREAD_CPUTIME_ID);
	printf("wait_for_mutex %.6f\nwait_in_sleep %.6f\nwait_for_pipe %.6f\noff_cpu %.6f\ntid "
	       "%d\n",
	       for_mutex, for_sleep, for_pipe, off_cpu, getpid());
	return 0;
}
