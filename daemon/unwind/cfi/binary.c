/* Finds sections and segments with libelf. */
#include "daemon/unwind/cfi/binary.h"

static enum op_machine machine_of(const GElf_Ehdr *header)
{
	bool wide = header->e_ident[EI_CLASS] == ELFCLASS64;

	if (header->e_ident[EI_DATA] != ELFDATA2LSB)
		return OP_MACHINE_NONE;
	if (header->e_machine == EM_X86_64 && wide)
		return OP_MACHINE_X86_64;
	if (header->e_machine == EM_AARCH64 && wide)
		return OP_MACHINE_ARM64;
	return header->e_machine == EM_386 && !wide ? OP_MACHINE_I386 : OP_MACHINE_NONE;
}

bool op_elf_open(struct op_elf *binary, Elf *elf, struct op_err *err)
{
	const int max_segments = 256;
	GElf_Phdr segment;
	size_t size;

	*binary = (struct op_elf){ .elf = elf };

	const char *bytes = elf ? elf_rawfile(elf, &size) : NULL;

	if (!bytes || !gelf_getehdr(elf, &binary->header))
		return op_fail(err, 0, "give a program or a library",
			       "the input is not an ELF file");
	binary->bytes = op_cursor_over(bytes, size);
	binary->machine = machine_of(&binary->header);
	binary->abi = op_abi_of(binary->machine);
	if (binary->machine == OP_MACHINE_NONE)
		return op_fail(err, 0, "only x86-64, i386 and arm64 are unwound",
			       "the input is for another processor");
	for (int i = 0; i < max_segments && gelf_getphdr(elf, i, &segment); i++)
		if (segment.p_offset <= size && segment.p_filesz <= size - segment.p_offset)
			*OP_PUSH(&binary->segments) = segment;
	return true;
}

void op_elf_close(struct op_elf *binary)
{
	free(binary->segments.at);
	elf_end(binary->elf);
}

struct op_part op_elf_section(const struct op_elf *binary, const char *name)
{
	size_t names;
	GElf_Shdr header;

	if (elf_getshdrstrndx(binary->elf, &names))
		return (struct op_part){ 0 };
	for (Elf_Scn *section = NULL; (section = elf_nextscn(binary->elf, section));) {
		const char *found = gelf_getshdr(section, &header)
					    ? elf_strptr(binary->elf, names, header.sh_name)
					    : NULL;

		if (!found || strcmp(found, name) != 0)
			continue;
		if ((header.sh_flags & SHF_COMPRESSED) && elf_compress(section, 0, 0) < 0)
			break;
		if (name[1] == 'z' && elf_compress_gnu(section, 0, 0) < 0)
			break;

		Elf_Data *data = elf_getdata(section, NULL);

		if (data && data->d_buf)
			return (struct op_part){ { header.sh_addr },
						 op_cursor_over(data->d_buf, data->d_size) };
	}
	return (struct op_part){ 0 };
}

const GElf_Phdr *op_elf_segment(const struct op_elf *binary, uint32_t type)
{
	for (size_t i = 0; i < binary->segments.count; i++)
		if (binary->segments.at[i].p_type == type)
			return &binary->segments.at[i];
	return NULL;
}

struct op_cursor op_elf_at(const struct op_elf *binary, struct op_elfaddr address, uint32_t flags)
{
	for (size_t i = 0; i < binary->segments.count; i++) {
		const GElf_Phdr *segment = &binary->segments.at[i];
		uint64_t within = address.v - segment->p_vaddr;

		if (segment->p_type == PT_LOAD && (segment->p_flags & flags) == flags &&
		    within < segment->p_filesz)
			return op_cursor_over(binary->bytes.at + segment->p_offset + within,
					      segment->p_filesz - within);
	}
	return (struct op_cursor){ .bad = true };
}

bool op_elf_is_program(const struct op_elf *binary)
{
	return binary->header.e_type == ET_EXEC || op_elf_segment(binary, PT_INTERP);
}

struct op_elfaddr op_elf_entry(const struct op_elf *binary)
{
	struct op_part text = op_elf_section(binary, ".text");
	struct op_part dynamic = op_elf_section(binary, ".dynamic");
	bool is_program = op_elf_is_program(binary);

	/* Linkers used to give a library the start of its code as an entry point. The dynamic
	 * linker looks like a library, but its entry point is real. */
	if (!is_program && (!dynamic.bytes.left || binary->header.e_entry == text.address.v))
		return (struct op_elfaddr){ 0 };
	return (struct op_elfaddr){ binary->header.e_entry };
}
