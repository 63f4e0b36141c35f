/* Stacks through 512 compiled functions, with frames of many sizes and three calls each. */
#include <alloca.h>
#include <execinfo.h>
#include <ucontext.h>

#include "tests/bench/host/host.h"

enum { FUNCTIONS = 512, CALLS = 3, SHORTEST_PATH = 6, LONGEST_PATH = 36 };

typedef unsigned function(const uint8_t *path, unsigned steps);

static function *const functions[FUNCTIONS];
static struct host_stack *stacks, *next;
static const char *stack_top;
static ucontext_t context;

__attribute__((noinline)) static unsigned keep(void)
{
	void *returns[HOST_MAX_DEPTH];
	int count = backtrace(returns, HOST_MAX_DEPTH), first = 0;
#if defined(__aarch64__)
	const uint64_t sp = context.uc_mcontext.sp;

	memcpy(next->registers, context.uc_mcontext.regs, sizeof(context.uc_mcontext.regs));
	next->registers[31] = sp;
	next->registers[next->pc_register = 32] = context.uc_mcontext.pc;
#else
	const greg_t *registers = context.uc_mcontext.gregs;
	const uint64_t sp = registers[REG_RSP];

	next->registers[1] = registers[REG_RBX];
	next->registers[6] = registers[REG_RBP];
	next->registers[7] = sp;
	next->registers[next->pc_register = 8] = registers[REG_RIP];
#endif
	// NOLINTNEXTLINE(performance-no-int-to-ptr): it is our own stack pointer
	op_put(&next->bytes, (const void *)sp, (uintptr_t)stack_top - sp);
	/* The callers come after the return to the sampled function. */
	while (first < count && returns[first++] != __builtin_return_address(0))
		continue;
	for (int i = first; i < count; i++)
		next->returns[next->depth++] = (uintptr_t)returns[i];
	return next->depth;
}

#define CALL(n, which, more) \
	functions[((n)*167 + (which)*59 + 1) % FUNCTIONS](path + 1, steps - 1) * steps + (more)

/* One in eight grows its frame, and so keeps a frame pointer. */
#define DEFINE(n)                                                                     \
	static unsigned function_##n(const uint8_t *path, unsigned steps)             \
	{                                                                             \
		volatile char fixed[8 + (n)*37 % 23 * 8];                             \
		volatile char *local = (n) % 8 ? fixed : alloca(16 + steps % 2 * 16); \
                                                                                      \
		*local = (char)(n);                                                   \
		if (!steps)                                                           \
			return getcontext(&context) + keep() + *local;                \
		if (*path == 0)                                                       \
			return CALL(n, 0, *local);                                    \
		return *path == 1 ? CALL(n, 1, 3) : CALL(n, 2, 5);                    \
	}
#define LIST(n) function_##n,

/* The numbers are octal. */
// clang-format off
#define TIMES_8(x, n) x(n##0) x(n##1) x(n##2) x(n##3) x(n##4) x(n##5) x(n##6) x(n##7)
#define TIMES_64(x, n) \
	TIMES_8(x, n##0) TIMES_8(x, n##1) TIMES_8(x, n##2) TIMES_8(x, n##3) \
	TIMES_8(x, n##4) TIMES_8(x, n##5) TIMES_8(x, n##6) TIMES_8(x, n##7)
#define TIMES_512(x) \
	TIMES_64(x, 00) TIMES_64(x, 01) TIMES_64(x, 02) TIMES_64(x, 03) \
	TIMES_64(x, 04) TIMES_64(x, 05) TIMES_64(x, 06) TIMES_64(x, 07)
// clang-format on

TIMES_512(DEFINE)
static function *const functions[FUNCTIONS] = { TIMES_512(LIST) };

/* Each path leaves an earlier one at a random depth, so that together they form a tree. */
const struct host_stack *host_capture_stacks(const void *top)
{
	static uint8_t paths[HOST_STACKS][LONGEST_PATH];
	uint64_t seed = 1;

	stack_top = top;
	stacks = op_alloc(HOST_STACKS, sizeof(*stacks));
	for (unsigned i = 0; i < HOST_STACKS; i++) {
		unsigned steps = SHORTEST_PATH + host_pick(&seed, LONGEST_PATH - SHORTEST_PATH);
		unsigned shared = i ? host_pick(&seed, steps) : 0, earlier = host_pick(&seed, i);

		for (unsigned step = 0; step < LONGEST_PATH; step++)
			paths[i][step] = step < shared ? paths[earlier][step]
						       : (uint8_t)host_pick(&seed, CALLS);
		next = &stacks[i];
		functions[0](paths[i], steps);
	}
	return stacks;
}
