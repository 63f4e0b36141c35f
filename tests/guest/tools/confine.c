/* Runs a command with less than root's powers: confine HOW COMMAND...
 *   nobody      as a plain user
 *   no-perf     under a seccomp filter that denies perf_event_open
 *   no-modules  under one that denies finit_module */
#include <err.h>
#include <errno.h>
#include <grp.h>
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

int main(int argc, char **argv)
{
	int failed;

	if (argc < 3)
		errx(2, "usage: confine nobody|no-perf|no-modules COMMAND...");
	if (!strcmp(argv[1], "nobody"))
		failed = setgroups(0, NULL) || setgid(NOBODY) || setuid(NOBODY);
	else
		failed = deny(strcmp(argv[1], "no-perf") ? SYS_finit_module : SYS_perf_event_open);
	if (!failed)
		execvp(argv[2], argv + 2);
	err(2, "%s", argv[2]);
}
