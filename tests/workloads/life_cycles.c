/* Awkward lives for a process: life_cycles HOW [ARGUMENT...]
 *
 *   brief COUNT     runs itself COUNT times for 5 ms, by vfork and exec, and prints their CPU time
 *   orphan          works in a thread after the main thread has exited
 *   plugins A B     loads each library, runs its `work`, and unloads it, so both share an address
 *   huge WAIT-FILE  moves its own text to anonymous memory, waits for the file, and works
 *   mappings        works among 60,000 data mappings while code pages come and go
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <dlfcn.h>
#include <pthread.h>
#include <spawn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define PAGE ((size_t)sysconf(_SC_PAGESIZE))
#define PRIVATE (MAP_PRIVATE | MAP_ANONYMOUS)

static volatile uint64_t result;

static void require(int condition, const char *what)
{
	if (!condition) {
		perror(what);
		exit(1);
	}
}

static __attribute__((noinline)) void hot(void)
{
	for (uint64_t i = 0; i < 200000; i++)
		result = result * 3 + i;
}

static void repeat_for(void (*work)(void), long milliseconds)
{
	for (clock_t end = clock() + milliseconds * (CLOCKS_PER_SEC / 1000); clock() < end;)
		work();
}

static void run_briefly(char *self, long count)
{
	struct rusage used;
	pid_t child;

	while (count--)
		require(!posix_spawn(&child, self, NULL, NULL, (char *[]){ self, "once", NULL },
				     environ) &&
				waitpid(child, NULL, 0) == child,
			"spawn");
	getrusage(RUSAGE_CHILDREN, &used);
	printf("%f\n", (double)(used.ru_utime.tv_sec + used.ru_stime.tv_sec) +
			       (double)(used.ru_utime.tv_usec + used.ru_stime.tv_usec) / 1e6);
}

static void *outlive(void *leader)
{
	pthread_join(*(pthread_t *)leader, NULL);
	sleep(3);
	repeat_for(hot, 300);
	return NULL;
}

static void leave_an_orphan(void)
{
	static pthread_t leader, other;

	leader = pthread_self();
	pthread_create(&other, NULL, outlive, &leader);
	pthread_exit(NULL);
}

static void run_plugin(const char *path, long milliseconds)
{
	void *library = dlopen(path, RTLD_NOW);
	void (*work)(void) = library ? (void (*)(void))dlsym(library, "work") : NULL;

	require(work != NULL, path);
	printf("%p\n", (void *)work);
	repeat_for(work, milliseconds);
	dlclose(library);
}

static void move_text(const char *go)
{
	extern char etext;
	void _init(void); // NOLINT(bugprone-reserved-identifier): where the linker starts the text
	char *start = (char *)_init - (uintptr_t)_init % PAGE;
	size_t size = ((size_t)(&etext - start) + PAGE - 1) / PAGE * PAGE;
	void *copy = mmap(NULL, size, PROT_READ | PROT_WRITE, PRIVATE, -1, 0);

	require(copy != MAP_FAILED, "mmap");
	memcpy(copy, start, size);
	require(!mprotect(copy, size, PROT_READ | PROT_EXEC), "mprotect");
	require(mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, start) == start, "mremap");
	puts("moved");
	fflush(stdout);
	for (int tries = 0; access(go, F_OK) && tries < 6000; tries++)
		usleep(10000);
	repeat_for(hot, 300);
}

static void churn_code(void)
{
	void *code = mmap(NULL, PAGE, PROT_READ | PROT_EXEC, PRIVATE, -1, 0);

	hot();
	munmap(code, PAGE);
}

static void work_among_mappings(void)
{
	/* Neighbours that differ in protection are not joined. */
	for (int i = 0; i < 60000; i++)
		require(mmap(NULL, PAGE, i % 2 ? PROT_READ : PROT_NONE, PRIVATE, -1, 0) !=
				MAP_FAILED,
			"mmap");
	repeat_for(churn_code, 1000);
}

int main(int argc, char **argv)
{
	const char *how = argc > 1 ? argv[1] : "";

	if (!strcmp(how, "once")) {
		repeat_for(hot, 5);
	} else if (!strcmp(how, "brief") && argc == 3) {
		run_briefly(argv[0], strtol(argv[2], NULL, 10));
	} else if (!strcmp(how, "orphan")) {
		leave_an_orphan();
	} else if (!strcmp(how, "plugins") && argc == 4) {
		run_plugin(argv[2], 200);
		run_plugin(argv[3], 400);
	} else if (!strcmp(how, "huge") && argc == 3) {
		move_text(argv[2]);
	} else if (!strcmp(how, "mappings")) {
		work_among_mappings();
	} else {
		return 2;
	}
	return 0;
}
