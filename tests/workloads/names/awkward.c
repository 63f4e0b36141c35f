/* Functions that are hard to name. It is built and taken apart, but never run. */
#include <stdlib.h>

volatile long sink;

static inline __attribute__((always_inline)) void innermost(long value)
{
	sink = value * 7;
}

static inline __attribute__((always_inline)) void middle(long value)
{
	innermost(value);
	sink = value + 3;
}

void inner(void) __asm__("__aliased");
void aliased(void) __attribute__((weak, alias("__aliased")));
void inner(void)
{
	sink = 1;
}

__asm__(".text\n.globl sizeless\n.type sizeless, %function\nsizeless:\nnop\nret\n");

static __attribute__((noinline)) void hot(long count)
{
	for (long i = 0; i < count; i++)
		middle(i);
}

static void one_body(void)
{
	sink = 2;
}

static void other_body(void)
{
	sink = 3;
}

static void (*choose_body(void))(void)
{
	return sink ? one_body : other_body;
}

void chosen(void) __attribute__((ifunc("choose_body")));

int main(int argc, char **argv)
{
	hot(strtol(argv[argc - 1], NULL, 10));
	chosen();
	return 0;
}
