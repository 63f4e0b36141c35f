/* Sets of CPUs, and the kernel's way of writing them: "0-3,8". */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define OP_MAX_CPUS 8192

struct op_cpus {
	uint64_t bits[OP_MAX_CPUS / 64];
};

static inline bool op_cpus_has(const struct op_cpus *cpus, unsigned cpu)
{
	return cpu < OP_MAX_CPUS && (cpus->bits[cpu / 64] >> cpu % 64 & 1);
}

static inline void op_cpus_add(struct op_cpus *cpus, unsigned cpu)
{
	if (cpu < OP_MAX_CPUS)
		cpus->bits[cpu / 64] |= UINT64_C(1) << cpu % 64;
}

/* The first member at or after `from`, or OP_MAX_CPUS. */
unsigned op_cpus_next(const struct op_cpus *cpus, unsigned from);

// NOLINTBEGIN(bugprone-macro-parentheses): `cpu` is being declared
#define OP_EACH_CPU(cpu, cpus)                                          \
	for (unsigned cpu = op_cpus_next(cpus, 0); (cpu) < OP_MAX_CPUS; \
	     (cpu) = op_cpus_next(cpus, (cpu) + 1))
// NOLINTEND(bugprone-macro-parentheses)

unsigned op_cpus_count(const struct op_cpus *cpus);
bool op_cpus_parse(const char *list, struct op_cpus *cpus);
/* From a file that holds a list. */
bool op_cpus_read(const char *path, struct op_cpus *cpus);
void op_cpus_online(struct op_cpus *cpus);
/* The caller frees it. */
char *op_cpus_text(const struct op_cpus *cpus);
