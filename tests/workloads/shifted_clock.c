/* For LD_PRELOAD: the file $CLOCK_SHIFT holds seconds to add to the wall clock and the boot clock.
 * The first alone is a clock that was set, and both together are a suspend. */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's names are reserved
int clock_gettime(clockid_t clock, struct timespec *now)
{
	const char *path = getenv("CLOCK_SHIFT");
	int result = (int)syscall(SYS_clock_gettime, clock, now);
	int fd = path && (clock == CLOCK_REALTIME || clock == CLOCK_BOOTTIME)
			 ? open(path, O_RDONLY | O_CLOEXEC)
			 : -1;
	char text[64] = "", *rest = text;

	if (fd >= 0 && read(fd, text, sizeof(text) - 1) > 0) {
		long wall = strtol(rest, &rest, 10), boot = strtol(rest, &rest, 10);

		now->tv_sec += clock == CLOCK_REALTIME ? wall : boot;
	}
	if (fd >= 0)
		close(fd);
	return result;
}
