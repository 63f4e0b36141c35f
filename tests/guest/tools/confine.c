/* Runs a command with less than root's powers: confine HOW COMMAND...
 *   nobody      as a plain user
 *   perfmon     as one who has CAP_PERFMON
 *   no-perf     under a seccomp filter that denies perf_event_open
 *   no-modules  under one that denies finit_module */
#include <err.h>
#include <errno.h>
#include <grp.h>
#include <linux/capability.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define NOBODY 65534

static int deny(unsigned call)
{
	struct sock_filter rules[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog filter = { sizeof(rules) / sizeof(*rules), rules };

	return prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter);
}

static int become_nobody(void)
{
	return setgroups(0, NULL) || setgid(NOBODY) || setuid(NOBODY);
}

static int become_sampler(void)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = { 0 };

	sets[1].permitted = sets[1].inheritable = CAP_TO_MASK(CAP_PERFMON);
	return prctl(PR_SET_KEEPCAPS, 1) || become_nobody() || syscall(SYS_capset, &header, sets) ||
	       prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE, CAP_PERFMON, 0, 0);
}

int main(int argc, char **argv)
{
	int failed;

	if (argc < 3)
		errx(2, "usage: confine nobody|perfmon|no-perf|no-modules COMMAND...");
	if (!strcmp(argv[1], "nobody"))
		failed = become_nobody();
	else if (!strcmp(argv[1], "perfmon"))
		failed = become_sampler();
	else
		failed = deny(strcmp(argv[1], "no-perf") ? SYS_finit_module : SYS_perf_event_open);
	if (!failed)
		execvp(argv[2], argv + 2);
	err(2, "%s", argv[2]);
}
