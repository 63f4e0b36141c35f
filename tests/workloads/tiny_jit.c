/* The smallest JIT compiler: tiny_jit map|dump|none NAME...
 * Each NAME in turn is generated at the same address, announced that way, and run. */
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

/* Counts its argument down to zero. */
#ifdef __x86_64__
static const unsigned char loop[] = { 0x48, 0xff, 0xcf, 0x75, 0xfb, 0xc3 };
#else
static const uint32_t loop[] = { 0xf1000400, 0x54ffffe1, 0xd65f03c0 };
#endif

static FILE *open_map(void)
{
	char path[64];

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", (int)getpid());
	return fopen(path, "w");
}

static FILE *open_dump(void)
{
	uint32_t header[10] = { 0x4a695444, 1, sizeof(header), 0, 0, getpid() };
	char path[64];
	FILE *file;

	snprintf(path, sizeof(path), "jit-%d.dump", (int)getpid());
	file = fopen(path, "w+");
	if (!file || !fwrite(header, sizeof(header), 1, file) ||
	    mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(file), 0) == MAP_FAILED)
		return NULL;
	return file;
}

static void dump_function(FILE *file, const void *code, const char *name, uint64_t index)
{
	uint64_t size = 7 * sizeof(uint64_t) + strlen(name) + 1 + sizeof(loop);
	uint64_t record[7] = { size << 32,   0,	   0, (uintptr_t)code, (uintptr_t)code,
			       sizeof(loop), index };

	fwrite(record, sizeof(record), 1, file);
	fwrite(name, strlen(name) + 1, 1, file);
	fwrite(loop, sizeof(loop), 1, file);
}

int main(int argc, char **argv)
{
	char *code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	FILE *map = argc > 1 && !strcmp(argv[1], "map") ? open_map() : NULL;
	FILE *dump = argc > 1 && !strcmp(argv[1], "dump") ? open_dump() : NULL;

	if (code == MAP_FAILED)
		return 1;
	printf("%d %p\n", (int)getpid(), (void *)code);
	for (int i = 2; i < argc; i++) {
		memcpy(code, loop, sizeof(loop));
		__builtin___clear_cache(code, code + sizeof(loop));
		if (map)
			fprintf(map, "%lx %zx %s\n", (unsigned long)code, sizeof(loop), argv[i]);
		if (dump)
			dump_function(dump, code, argv[i], i);
		fflush(NULL);
		for (clock_t until = clock() + CLOCKS_PER_SEC / 5; clock() < until;)
			((void (*)(long))code)(1000000);
	}
	return 0;
}
