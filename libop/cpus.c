/* Sets of CPUs. */
#include "libop/cpus.h"

#include <ctype.h>
#include <fcntl.h>
#include <unistd.h>

#include "libop/file.h"

unsigned op_cpus_next(const struct op_cpus *cpus, unsigned from)
{
	for (; from < OP_MAX_CPUS; from = (from / 64 + 1) * 64) {
		uint64_t rest = cpus->bits[from / 64] >> from % 64;

		if (rest)
			return from + (unsigned)__builtin_ctzll(rest);
	}
	return OP_MAX_CPUS;
}

unsigned op_cpus_count(const struct op_cpus *cpus)
{
	unsigned count = 0;

	for (size_t i = 0; i < OP_LENGTH(cpus->bits); i++)
		count += (unsigned)__builtin_popcountll(cpus->bits[i]);
	return count;
}

static bool take_cpu(const char **list, unsigned *cpu)
{
	char *end;
	unsigned long number;

	*list += strspn(*list, " \t");
	if (!isdigit((unsigned char)**list))
		return false;
	number = strtoul(*list, &end, 10);
	*list = end + strspn(end, " \t\r\n");
	*cpu = (unsigned)number;
	return number < OP_MAX_CPUS;
}

bool op_cpus_parse(const char *list, struct op_cpus *cpus)
{
	*cpus = (struct op_cpus){ 0 };
	for (list += strspn(list, " \t\r\n"); *list;) {
		unsigned first, last;

		if (!take_cpu(&list, &first))
			return false;
		last = first;
		if (*list == '-') {
			list++;
			if (!take_cpu(&list, &last) || last < first)
				return false;
		}
		while (first <= last)
			op_cpus_add(cpus, first++);
		if (*list && *list++ != ',')
			return false;
	}
	return true;
}

bool op_cpus_read(const char *path, struct op_cpus *cpus)
{
	OP_AUTO_BUFFER struct op_buffer list = { 0 };

	return op_read_file(AT_FDCWD, path, 65536, &list) &&
	       op_cpus_parse(op_buffer_text(&list), cpus);
}

void op_cpus_online(struct op_cpus *cpus)
{
	if (op_cpus_read("/sys/devices/system/cpu/online", cpus))
		return;
	/* A chroot may have no /sys. */
	*cpus = (struct op_cpus){ 0 };
	for (long cpu = sysconf(_SC_NPROCESSORS_ONLN); cpu-- > 0;)
		op_cpus_add(cpus, (unsigned)cpu);
}

char *op_cpus_text(const struct op_cpus *cpus)
{
	struct op_buffer text = { 0 };

	op_put_space(&text, 0);
	for (unsigned first = op_cpus_next(cpus, 0); first < OP_MAX_CPUS;) {
		unsigned last = first;

		while (op_cpus_has(cpus, last + 1))
			last++;
		op_put_format(&text, "%s%u", text.size ? "," : "", first);
		if (last > first)
			op_put_format(&text, "-%u", last);
		first = op_cpus_next(cpus, last + 1);
	}
	return (char *)text.bytes;
}
