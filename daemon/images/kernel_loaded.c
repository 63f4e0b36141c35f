/* Asks the running kernel which modules and BPF programs it holds. */
#include <inttypes.h>
#include <linux/bpf.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "daemon/images/elf_notes.h"
#include "daemon/images/kernel.h"
#include "libop/file.h"
#include "libop/text.h"

#define MAX_BPF_FUNCTIONS 256

struct op_build_id op_running_build_id(void)
{
	return op_notes_file_build_id("/sys/kernel/notes");
}

struct op_build_id op_module_build_id(const char *name)
{
	OP_AUTO_FREE char *path = op_format("/sys/module/%s/notes/.note.gnu.build-id", name);

	return op_notes_file_build_id(path);
}

void op_each_module(op_code_visitor *visit, void *self)
{
	OP_AUTO_STREAM FILE *modules = fopen("/proc/modules", "re");
	OP_AUTO_FREE char *line = NULL;
	size_t room = 0;

	/* "NAME SIZE USERS DEPENDENTS STATE 0xADDRESS" */
	while (modules && getline(&line, &room, modules) > 0) {
		const char *address = strstr(line, " 0x");
		char *size = strchr(line, ' ');
		struct op_kernel_text text;

		if (!address || !size)
			continue;
		text.start = strtoull(address, NULL, 16);
		text.size = strtoull(size, NULL, 10);
		*size = '\0';
		if (text.start)
			visit(self, line, text);
	}
}

static int bpf(int command, union bpf_attr *request)
{
	return (int)syscall(SYS_bpf, command, request, sizeof(*request));
}

static void visit_program(uint32_t id, op_code_visitor *visit, void *self)
{
	uint64_t starts[MAX_BPF_FUNCTIONS] = { 0 };
	uint32_t sizes[MAX_BPF_FUNCTIONS] = { 0 };
	struct bpf_prog_info info = {
		.nr_jited_ksyms = MAX_BPF_FUNCTIONS,
		.jited_ksyms = (uintptr_t)starts,
		.nr_jited_func_lens = MAX_BPF_FUNCTIONS,
		.jited_func_lens = (uintptr_t)sizes,
	};
	char tag[2 * BPF_TAG_SIZE + 1], name[64];
	OP_AUTO_CLOSE int program = -1;
	union bpf_attr request;

	memset(&request, 0, sizeof(request));
	request.prog_id = id;
	program = bpf(BPF_PROG_GET_FD_BY_ID, &request);
	request.info.bpf_fd = program;
	request.info.info_len = sizeof(info);
	request.info.info = (uintptr_t)&info;
	if (program < 0 || bpf(BPF_OBJ_GET_INFO_BY_FD, &request))
		return;
	op_hex(tag, info.tag, sizeof(info.tag));
	snprintf(name, sizeof(name), "bpf_prog_%s%s%.*s", tag, info.name[0] ? "_" : "",
		 (int)sizeof(info.name), info.name);
	for (unsigned i = 0; i < MAX_BPF_FUNCTIONS && starts[i]; i++)
		visit(self, name, (struct op_kernel_text){ starts[i], sizes[i] });
}

void op_each_bpf_function(op_code_visitor *visit, void *self)
{
	union bpf_attr request;

	memset(&request, 0, sizeof(request));
	while (bpf(BPF_PROG_GET_NEXT_ID, &request) == 0) {
		request.start_id = request.next_id;
		visit_program(request.next_id, visit, self);
	}
}
