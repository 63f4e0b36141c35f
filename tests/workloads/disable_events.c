/* Disables the perf events of a process, as a careless tool might: disable_events PID FD... */
#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	long process = argc > 2 ? syscall(SYS_pidfd_open, strtol(argv[1], NULL, 10), 0) : -1;

	for (int i = 2; i < argc; i++) {
		int event = (int)syscall(SYS_pidfd_getfd, process, strtol(argv[i], NULL, 10), 0);

		if (event < 0 || ioctl(event, PERF_EVENT_IOC_DISABLE, 0)) {
			perror("disable_events");
			return 1;
		}
	}
	return process < 0;
}
