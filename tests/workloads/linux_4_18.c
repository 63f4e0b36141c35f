/* Preloaded, makes the running kernel answer as Linux 4.18 does, in all that opkit might ask.
 * Each perf attribute that it refuses adds a line to the file $REFUSALS. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <linux/perf_event.h>
#include <seccomp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The first of each that came later. Since 5.1, all architectures number their calls alike. */
enum {
	NEW_CALL = 424,	     /* pidfd_send_signal */
	NEW_FLAG = 29,	     /* ksymbol */
	NEW_SAMPLE_BIT = 20, /* PERF_SAMPLE_AUX */
	NEW_FORMAT_BIT = 4,  /* PERF_FORMAT_LOST */
	NEW_ATTR_BYTE = 112, /* aux_sample_size */
	NEW_CAPABILITY = 38, /* CAP_PERFMON */
	NEW_ADVICE = 20,     /* MADV_COLD */
	NEW_MEMFD_FLAG = 8,  /* MFD_NOEXEC_SEAL */
	NEW_PRCTL = 54,	     /* PR_PAC_RESET_KEYS */
};

/* A filter sees the calls that the C library makes within itself, too. */
__attribute__((constructor)) static void filter_calls(void)
{
	const uint32_t invalid = SCMP_ACT_ERRNO(EINVAL);
	const struct scmp_arg_cmp unknown = SCMP_A1(SCMP_CMP_GE, NEW_CAPABILITY);
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
	int bad = seccomp_attr_set(filter, SCMP_FLTATR_CTL_NNP, geteuid() != 0);

	for (int call = NEW_CALL; call < 512; call++)
		bad |= seccomp_rule_add_exact(filter, SCMP_ACT_ERRNO(ENOSYS), call, 0);
	bad |= seccomp_rule_add(filter, invalid, SYS_madvise, 1, SCMP_A2(SCMP_CMP_GE, NEW_ADVICE));
	bad |= seccomp_rule_add(filter, invalid, SYS_memfd_create, 1,
				SCMP_A1(SCMP_CMP_GE, NEW_MEMFD_FLAG));
	for (int option = NEW_PRCTL; option < 80; option++)
		bad |= seccomp_rule_add(filter, invalid, SYS_prctl, 1,
					SCMP_A0(SCMP_CMP_EQ, option));
	bad |= seccomp_rule_add(filter, invalid, SYS_prctl, 2,
				SCMP_A0(SCMP_CMP_EQ, PR_CAPBSET_READ), unknown);
	bad |= seccomp_rule_add(filter, invalid, SYS_prctl, 2,
				SCMP_A0(SCMP_CMP_EQ, PR_CAPBSET_DROP), unknown);
	bad |= seccomp_rule_add(filter, invalid, SYS_prctl, 2, SCMP_A0(SCMP_CMP_EQ, PR_CAP_AMBIENT),
				SCMP_A2(SCMP_CMP_GE, NEW_CAPABILITY));
	/* A child has its parent's filter. */
	if (bad || (!getenv("LINUX_4_18_FILTERED") && seccomp_load(filter)))
		abort();
	setenv("LINUX_4_18_FILTERED", "1", 1);
	seccomp_release(filter);
}

static int refuse(const char *what, int reason)
{
	FILE *log = getenv("REFUSALS") ? fopen(getenv("REFUSALS"), "ae") : NULL;

	if (log) {
		fprintf(log, "%s\n", what);
		fclose(log);
	}
	errno = reason;
	return -1;
}

static int check_attr(const struct perf_event_attr *attr)
{
	uint64_t flags;

	memcpy(&flags, (const char *)&attr->read_format + sizeof(attr->read_format), sizeof(flags));
	for (uint32_t at = NEW_ATTR_BYTE; at < attr->size; at++)
		if (((const char *)attr)[at])
			return refuse("size", E2BIG);
	if (attr->read_format >> NEW_FORMAT_BIT)
		return refuse("read_format", EINVAL);
	if (attr->sample_type >> NEW_SAMPLE_BIT)
		return refuse("sample_type", EINVAL);
	return flags >> NEW_FLAG ? refuse("flags", EINVAL) : 0;
}

static void forget_new_capabilities(struct __user_cap_data_struct *sets)
{
	const uint32_t known = (1U << (NEW_CAPABILITY - 32)) - 1;

	if (!sets)
		return;
	sets[1].effective &= known;
	sets[1].permitted &= known;
	sets[1].inheritable &= known;
}

long syscall(long sysno, ...)
{
	long (*real)(long, ...) = dlsym(RTLD_NEXT, "syscall");
	void *given[6];
	va_list list;

	va_start(list, sysno);
	for (int i = 0; i < 6; i++)
		given[i] = va_arg(list, void *);
	va_end(list);
	if (sysno == SYS_perf_event_open && check_attr(given[0]))
		return -1;
	if (sysno == SYS_capset)
		forget_new_capabilities(given[1]);

	long result = real(sysno, given[0], given[1], given[2], given[3], given[4], given[5]);

	if (sysno == SYS_capget)
		forget_new_capabilities(given[1]);
	return result;
}

int open(const char *file, int oflag, ...)
{
	va_list list;

	va_start(list, oflag);

	mode_t mode = va_arg(list, mode_t);

	va_end(list);
	if (strstr(file, "/proc/pressure/") == file) {
		errno = ENOENT;
		return -1;
	}
	return openat(AT_FDCWD, file, oflag, mode);
}
