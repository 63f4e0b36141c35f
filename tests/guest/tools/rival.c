/* Another user of the cycle counter.
 *   rival hold    takes every CPU's PMU for itself, says so, and keeps it until it is killed
 *   rival count   succeeds if it can have every CPU's PMU for itself, and it counts */
#include <err.h>
#include <linux/perf_event.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define LONGEST_HOLD_SECONDS 600

static void take(int cpu)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_HARDWARE,
		.config = PERF_COUNT_HW_CPU_CYCLES,
		.pinned = 1,
		.exclusive = 1,
	};
	int fd = (int)syscall(SYS_perf_event_open, &attr, -1, cpu, -1, 0);
	uint64_t cycles = 0;

	if (fd < 0)
		err(2, "perf_event_open");
	usleep(10000);
	/* A pinned event that lost its place reads as the end of a file. */
	if (read(fd, &cycles, sizeof(cycles)) != sizeof(cycles) || !cycles)
		errx(1, "cannot count on CPU %d", cpu);
}

int main(int argc, char **argv)
{
	for (int cpu = 0; cpu < sysconf(_SC_NPROCESSORS_ONLN); cpu++)
		take(cpu);
	puts("counting");
	fflush(stdout);
	if (argc > 1 && !strcmp(argv[1], "hold"))
		sleep(LONGEST_HOLD_SECONDS);
	return 0;
}
