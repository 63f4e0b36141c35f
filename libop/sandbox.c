/* Confinement for a child process: descriptors, limits, privileges, then system calls. */
#include "libop/sandbox.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <linux/capability.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>
#if HAVE_SECCOMP
#include <seccomp.h>
#endif

#include "libop/file.h"

/* The kernel's overflow id, which is `nobody` everywhere. Asking NSS is not safe after a fork. */
#define NOBODY 65534
#define REMEDY "check the container's or the service's security settings"

static volatile sig_atomic_t lent_fd = -1;

void op_sandbox_lend(int fd)
{
	lent_fd = fd;
}

static void close_between(unsigned first, unsigned last)
{
#ifdef SYS_close_range
	if (syscall(SYS_close_range, first, last, 0) == 0)
		return;
#endif
	long open_max = sysconf(_SC_OPEN_MAX);

	for (long fd = first; fd <= last && fd < open_max; fd++)
		close((int)fd);
}

void op_close_all_but(const int *fds, unsigned count)
{
	for (unsigned first = 3;;) {
		unsigned kept = UINT32_MAX;

		for (unsigned i = 0; i < count; i++)
			if (fds[i] >= (int)first)
				kept = OP_MIN(kept, (unsigned)fds[i]);
		if (kept > first)
			close_between(first, kept - 1);
		if (kept == UINT32_MAX)
			return;
		first = kept + 1;
	}
}

static bool lower_limit(int resource, uint64_t value)
{
	struct rlimit limit;

	if (getrlimit(resource, &limit) != 0)
		return false;
	limit.rlim_cur = limit.rlim_max = OP_MIN(limit.rlim_cur, value);
	return setrlimit(resource, &limit) == 0;
}

static bool limit_resources(const struct op_sandbox_limits *limits)
{
	char sizes[256];

	if (!lower_limit(RLIMIT_CORE, 0) || !lower_limit(RLIMIT_CPU, limits->cpu_seconds) ||
	    !lower_limit(RLIMIT_FSIZE, limits->memory))
		return false;
	/* Without /proc, as in a bare chroot, the allowance has to cover what is there already. */
	uint64_t pages = op_read_line("/proc/self/statm", sizes, sizeof(sizes))
				 ? strtoull(sizes, NULL, 10)
				 : 0;

	return lower_limit(RLIMIT_AS, pages * (uint64_t)getpagesize() + limits->memory);
}

static bool become_nobody(void)
{
	return setgroups(0, NULL) == 0 && setresgid(NOBODY, NOBODY, NOBODY) == 0 &&
	       setresuid(NOBODY, NOBODY, NOBODY) == 0;
}

static bool drop_capabilities(void)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = { 0 };

	return syscall(SYS_capset, &header, none) == 0 &&
	       prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0;
}

#if HAVE_SECCOMP
static const bool filtered = true;

static const char *const free_calls[] = {
	"read",
	"readv",
	"pread64",
	"write",
	"writev",
	"pwrite64",
	"lseek",
	"close",
	"dup",
	"fstat",
	"poll",
	"ppoll",
	"recvfrom",
	"recvmsg",
	"sendto",
	"sendmsg",
	"memfd_create",
	"ftruncate",
	"brk",
	"mmap",
	"mremap",
	"munmap",
	"mprotect",
	"madvise",
	"futex",
	"getrandom",
	"sysinfo",
	"clock_gettime",
	"clock_nanosleep",
	"gettimeofday",
	"nanosleep",
	"sched_yield",
	"getrusage",
	"getpid",
	"gettid",
	"getuid",
	"geteuid",
	"getgid",
	"getegid",
	"getrlimit",
	"sigaltstack",
	"rt_sigaction",
	"rt_sigprocmask",
	"rt_sigreturn",
	"restart_syscall",
	"exit",
	"exit_group",
};

static void answer_open(int signal, siginfo_t *info, void *context)
{
	mcontext_t *machine = &((ucontext_t *)context)->uc_mcontext;
	int saved_errno = errno;
	long result = lent_fd >= 0 && lseek(lent_fd, 0, SEEK_SET) == 0 ? dup(lent_fd) : -1;

	(void)signal;
	(void)info;
#if defined(__x86_64__)
	machine->gregs[REG_RAX] = result < 0 ? -EPERM : result;
#elif defined(__aarch64__)
	machine->regs[0] = result < 0 ? -EPERM : result;
#else
#error "say where this architecture returns the result of a system call"
#endif
	errno = saved_errno;
}

static bool catch_opens(void)
{
	struct sigaction action = { .sa_sigaction = answer_open, .sa_flags = SA_SIGINFO };
	sigset_t trap;

	sigemptyset(&trap);
	sigaddset(&trap, SIGSYS);
	return sigaction(SIGSYS, &action, NULL) == 0 && sigprocmask(SIG_UNBLOCK, &trap, NULL) == 0;
}

/* A call that the library or the architecture does not know needs no rule. */
static int add_rule(scmp_filter_ctx filter, uint32_t action, const char *name,
		    const struct scmp_arg_cmp *test)
{
	int call = seccomp_syscall_resolve_name(name);

	return call < 0 ? 0 : seccomp_rule_add_array(filter, action, call, test ? 1 : 0, test);
}

static int add_rules(scmp_filter_ctx filter)
{
	const struct {
		const char *name;
		struct scmp_arg_cmp test;
	} narrow_calls[] = {
		{ "tgkill", SCMP_A0(SCMP_CMP_EQ, getpid(), 0) }, /* abort */
		{ "prlimit64", SCMP_A2(SCMP_CMP_EQ, 0, 0) },
		{ "newfstatat", SCMP_A3(SCMP_CMP_MASKED_EQ, AT_EMPTY_PATH, AT_EMPTY_PATH) },
		{ "statx", SCMP_A2(SCMP_CMP_MASKED_EQ, AT_EMPTY_PATH, AT_EMPTY_PATH) },
		/* Not F_SETOWN, which sends signals, nor the locks, which would block others. */
		{ "fcntl", SCMP_A1(SCMP_CMP_LE, F_GETFL, 0) },
		{ "fcntl", SCMP_A1(SCMP_CMP_EQ, F_DUPFD_CLOEXEC, 0) },
	};
	int status = add_rule(filter, SCMP_ACT_TRAP, "openat", NULL);

	for (size_t i = 0; i < OP_LENGTH(free_calls) && status == 0; i++)
		status = add_rule(filter, SCMP_ACT_ALLOW, free_calls[i], NULL);
	for (size_t i = 0; i < OP_LENGTH(narrow_calls) && status == 0; i++)
		status = add_rule(filter, SCMP_ACT_ALLOW, narrow_calls[i].name,
				  &narrow_calls[i].test);
	return status;
}

static bool filter_calls(void)
{
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(EPERM));
	int status = filter && catch_opens() ? add_rules(filter) : -ENOMEM;

	if (status == 0)
		status = seccomp_load(filter);
	seccomp_release(filter);
	errno = -status;
	return status == 0;
}
#else
static const bool filtered = false;

static bool filter_calls(void)
{
	return true;
}
#endif

bool op_sandbox_enter(const struct op_sandbox_limits *limits, struct op_err *err)
{
	pid_t parent = getppid();

	op_close_all_but(limits->keep_fds, limits->keep_count);
	if (!limit_resources(limits))
		return op_fail(err, errno, REMEDY, "cannot limit a parser's resources");
	/* A user namespace may have no other id to offer. The filter then has to do alone. */
	if (geteuid() == 0 && !become_nobody() && !filtered)
		return op_fail(err, errno, "build with libseccomp, or run as another user",
			       "cannot run a parser as nobody");
	/* In this order, because a change of user undoes the two prctl settings. */
	if (!drop_capabilities() || !lower_limit(RLIMIT_NPROC, 0) ||
	    prctl(PR_SET_DUMPABLE, 0, 0, 0, 0) != 0 ||
	    prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0) != 0)
		return op_fail(err, errno, REMEDY, "cannot drop a parser's privileges");
	if (getppid() != parent)
		return op_fail(err, 0, "try again", "a parser's parent has gone");
	if (!filter_calls())
		return op_fail(err, errno, REMEDY, "cannot filter a parser's system calls");
	return true;
}
