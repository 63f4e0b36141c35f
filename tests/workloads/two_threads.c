/* two_threads: once it has read a line, a thread from before and one from after each spin for
 * 0.15 s of CPU time. It prints its pid first. */
#include <pthread.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

static pthread_barrier_t line_read;

static void *spin(void *barrier)
{
	struct timespec used = { 0 };

	if (barrier)
		pthread_barrier_wait(barrier);
	while (!used.tv_sec && used.tv_nsec < 150000000) {
		for (volatile int step = 0; step < 100000; step++)
			continue;
		clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
	}
	return NULL;
}

int main(void)
{
	pthread_t early, late;

	if (pthread_barrier_init(&line_read, NULL, 2) ||
	    pthread_create(&early, NULL, spin, &line_read))
		return 1;
	printf("%d\n", getpid());
	fflush(stdout);
	getchar();
	pthread_barrier_wait(&line_read);
	return pthread_create(&late, NULL, spin, NULL) || pthread_join(early, NULL) ||
	       pthread_join(late, NULL);
}
