/* Loads a BPF program that is attached to nothing, and runs it: bpf_load NAME [GATE]
 * With a GATE, it first prints "ready" and sleeps until that file exists. */
#include <linux/bpf.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define LENGTH 2000

static int load(const char *name)
{
	static struct bpf_insn code[LENGTH];
	static union bpf_attr request;

	code[0] = (struct bpf_insn){ .code = BPF_ALU64 | BPF_MOV | BPF_K, .imm = 1 };
	for (int i = 1; i < LENGTH - 1; i++)
		code[i] = (struct bpf_insn){ .code = BPF_ALU64 | BPF_MUL | BPF_K, .imm = 7 };
	code[LENGTH - 1].code = BPF_JMP | BPF_EXIT;
	request.prog_type = BPF_PROG_TYPE_SOCKET_FILTER;
	request.insns = (uintptr_t)code;
	request.insn_cnt = LENGTH;
	request.license = (uintptr_t) "GPL";
	snprintf(request.prog_name, sizeof(request.prog_name), "%s", name);
	return (int)syscall(SYS_bpf, BPF_PROG_LOAD, &request, sizeof(request));
}

int main(int argc, char **argv)
{
	static union bpf_attr request;
	static char packet[64];
	int program = argc > 1 ? load(argv[1]) : -1;

	if (program >= 0 && argc > 2) {
		puts("ready");
		fflush(stdout);
		while (access(argv[2], F_OK) != 0)
			usleep(5000);
	}
	request.test.prog_fd = program;
	request.test.data_in = (uintptr_t)packet;
	request.test.data_size_in = sizeof(packet);
	request.test.repeat = 1000;
	for (clock_t until = clock() + CLOCKS_PER_SEC / 10; clock() < until;) {
		if (syscall(SYS_bpf, BPF_PROG_TEST_RUN, &request, sizeof(request))) {
			perror("bpf_load");
			return 1;
		}
	}
	return 0;
}
