/* usage FILE COMMAND...: runs the command, and writes what it and its children cost to FILE, as
 * "CPU-SECONDS PEAK-MB". While it runs, its pid is in FILE.pid.
 * usage --so-far PID: prints the CPU seconds of a process, with the children that it has reaped. */
#include <dirent.h>
#include <err.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

/* Children come at the start, and looking often would disturb the steady state. */
enum { EAGER_LOOKS = 500, EAGER_PAUSE_US = 10000, PAUSE_US = 250000, MOST_SECONDS = 1800 };

struct memory {
	long mapped, resident;
};

static struct memory pages_of(pid_t pid)
{
	struct memory memory = { 0 };
	char path[64], line[128], *end;

	snprintf(path, sizeof(path), "/proc/%d/statm", pid);

	FILE *file = fopen(path, "re");

	if (!file)
		return memory;
	if (fgets(line, sizeof(line), file)) {
		memory.mapped = strtol(line, &end, 10);
		memory.resident = strtol(end, NULL, 10);
	}
	fclose(file);
	return memory;
}

/* The kernel's own peak is that of the largest process, not of all that run at once. */
static long resident_in_session(pid_t leader)
{
	struct memory own = pages_of(leader);
	long pages = own.resident;
	DIR *processes = opendir("/proc");

	if (!processes)
		err(1, "/proc");
	for (struct dirent *entry; (entry = readdir(processes));) {
		pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);

		if (!pid || pid == leader || getsid(pid) != leader)
			continue;

		struct memory child = pages_of(pid);

		/* Until it executes, a child shows its parent's pages. */
		if (child.mapped != own.mapped)
			pages += child.resident;
	}
	closedir(processes);
	return pages * (sysconf(_SC_PAGESIZE) / 1024);
}

static FILE *create(const char *name, const char *suffix)
{
	char path[4096];

	snprintf(path, sizeof(path), "%s%s", name, suffix);

	FILE *file = fopen(path, "we");

	if (!file)
		err(1, "%s", path);
	return file;
}

static double seconds(struct timeval time)
{
	return (double)time.tv_sec + 1e-6 * (double)time.tv_usec;
}

static int print_so_far(pid_t pid)
{
	enum { CHILDREN_USER_FIELD = 16 };
	char path[64], line[1024];
	struct timespec own;
	clockid_t clock;

	snprintf(path, sizeof(path), "/proc/%d/stat", pid);

	FILE *file = fopen(path, "re");

	if (!file || !fgets(line, sizeof(line), file) || clock_getcpuclockid(pid, &clock) ||
	    clock_gettime(clock, &own))
		errx(1, "process %d has gone", pid);
	fclose(file);

	char *at = strrchr(line, ')');

	for (int field = 2; at && field < CHILDREN_USER_FIELD; field++)
		at = strchr(at + 1, ' ');
	if (!at)
		errx(1, "%s is too short", path);

	double ticks = strtod(at, &at);

	ticks += strtod(at, NULL);
	printf("%.6f\n", (double)own.tv_sec + 1e-9 * (double)own.tv_nsec +
				 ticks / (double)sysconf(_SC_CLK_TCK));
	return 0;
}

int main(int argc, char **argv)
{
	if (argc < 3)
		errx(1, "usage: usage FILE COMMAND...");
	if (!strcmp(argv[1], "--so-far"))
		return print_so_far((pid_t)strtol(argv[2], NULL, 10));

	pid_t pid = fork();

	if (pid < 0)
		err(1, "fork");
	if (!pid) {
		/* A shell starts its background jobs with SIGINT ignored. */
		signal(SIGINT, SIG_DFL);
		setsid();
		alarm(MOST_SECONDS);
		execvp(argv[2], argv + 2);
		err(127, "%s", argv[2]);
	}

	FILE *file = create(argv[1], ".pid");
	struct rusage usage;
	long peak_kb = 0;
	int status;

	fprintf(file, "%d\n", pid);
	fclose(file);
	for (int look = 0; !wait4(pid, &status, WNOHANG, &usage); look++) {
		long kb = resident_in_session(pid);

		peak_kb = kb > peak_kb ? kb : peak_kb;
		usleep(look < EAGER_LOOKS ? EAGER_PAUSE_US : PAUSE_US);
	}
	peak_kb = usage.ru_maxrss > peak_kb ? usage.ru_maxrss : peak_kb;
	file = create(argv[1], "");
	fprintf(file, "%.6f %.3f\n", seconds(usage.ru_utime) + seconds(usage.ru_stime),
		(double)peak_kb / 1024);
	fclose(file);
	if (WIFSIGNALED(status))
		return WTERMSIG(status) == SIGINT ? 0 : 128 + WTERMSIG(status);
	return WEXITSTATUS(status);
}
