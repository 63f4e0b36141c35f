/* Spends its time in the vdso. With -m32 it needs -nostdlib -static, and so no 32-bit libc. */
#ifdef __i386__
#define AT_SYSINFO 32

__asm__(".globl _start\n_start: push %esp\ncall start");

void start(unsigned *stack);

void start(unsigned *stack)
{
	unsigned *word = stack + stack[0] + 2; /* past the arguments */

	while (*word++)
		;
	while (word[0] != AT_SYSINFO)
		word += 2;
	for (int i = 0; i < 1500000; i++) {
		int call = 20; /* getpid */

		__asm__ volatile("call *%1" : "+a"(call) : "r"(word[1]) : "memory");
	}
	__asm__ volatile("int $0x80" : : "a"(1), "b"(0));
}
#else
#include <time.h>

int main(void)
{
	while (clock() < CLOCKS_PER_SEC / 10)
		for (int i = 0; i < 100000; i++)
			time(NULL);
	return 0;
}
#endif
