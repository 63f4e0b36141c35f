/* Runs a program that has no name in any file system: from_memfd PROGRAM [ARGUMENTS...] */
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	int from = argc > 1 ? open(argv[1], O_RDONLY | O_CLOEXEC) : -1;
	int memory = memfd_create("hidden", MFD_CLOEXEC);

	while (sendfile(memory, from, NULL, 1 << 20) > 0)
		;
	fexecve(memory, argv + 1, environ);
	perror("from_memfd");
	return 1;
}
