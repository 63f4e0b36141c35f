/* For LD_PRELOAD: a program's first fork takes over a second. */
#include <dlfcn.h>
#include <unistd.h>

pid_t fork(void)
{
	static int calls;
	pid_t (*real)(void) = (pid_t(*)(void))dlsym(RTLD_NEXT, "fork");

	if (!calls++)
		usleep(1050000);
	return real();
}
