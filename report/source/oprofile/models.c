/* What OProfile's CPU numbers and commonest event names stand for. */
#include "report/source/oprofile/oprofile.h"

#define NONE UINT32_MAX

struct op_oprofile_cpu op_oprofile_cpu(uint32_t version, uint32_t number)
{
	static const struct {
		uint32_t in_0x12, in_0x13;
		struct op_oprofile_cpu cpu;
	} cpus[] = {
		{ 4, 4, { "timer", "CPU with timer interrupt" } },
		{ 10, 6, { "x86-64/hammer", "AMD64 processors" } },
		{ 40, 32, { "i386/core_2", "Core 2" } },
		{ 52, 41, { "i386/arch_perfmon", "Intel Architectural Perfmon" } },
		{ 59, 47, { "i386/nehalem", "Intel Nehalem microarchitecture" } },
		{ 69, 57, { "i386/sandybridge", "Intel Sandy Bridge microarchitecture" } },
		{ 75, 63, { "i386/ivybridge", "Intel Ivy Bridge microarchitecture" } },
		{ 79, 67, { "i386/haswell", "Intel Haswell microarchitecture" } },
		{ 81, 69, { "x86-64/generic", "AMD64 generic" } },
		{ NONE, 77, { "i386/broadwell", "Intel Broadwell microarchitecture" } },
		{ NONE, 80, { "i386/skylake", "Intel Skylake microarchitecture" } },
	};

	for (size_t i = 0; number != NONE && i < OP_LENGTH(cpus); i++)
		if (number == (version == 0x12 ? cpus[i].in_0x12 : cpus[i].in_0x13))
			return cpus[i].cpu;
	return (struct op_oprofile_cpu){ NULL, NULL };
}

const char *op_oprofile_describe_event(const char *name)
{
	static const char *const events[][2] = {
		{ "CPU_CLK_UNHALTED", "Clock cycles when not halted" },
		{ "INST_RETIRED", "Instructions retired" },
		{ "LLC_MISSES", "Last-level cache misses" },
		{ "LLC_REFS", "Last-level cache references" },
		{ "BR_INST_RETIRED", "Branches retired" },
		{ "BR_MISS_PRED_RETIRED", "Mispredicted branches retired" },
		{ "TIMER", "Timer interrupts" },
	};

	for (size_t i = 0; i < OP_LENGTH(events); i++)
		if (!strcasecmp(name, events[i][0]))
			return events[i][1];
	return name;
}
