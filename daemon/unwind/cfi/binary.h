/* The parts of an ELF file that unwind rules come from. */
#pragma once

#include <gelf.h>

#include "daemon/unwind/rules.h"
#include "libop/error.h"
#include "libop/memory.h"

struct op_elf {
	Elf *elf;
	GElf_Ehdr header;
	struct op_cursor bytes;
	enum op_machine machine;
	struct op_abi abi;
	OP_ARRAY(GElf_Phdr) segments;
};

/* A stretch of the file, with the address it is linked at. Without bytes when it is missing. */
struct op_part {
	struct op_elfaddr address;
	struct op_cursor bytes;
};

/* Takes `elf`, which may be NULL, over even when it fails. */
bool op_elf_open(struct op_elf *binary, Elf *elf, struct op_err *err);
void op_elf_close(struct op_elf *binary);
/* Decompressed, if need be. */
struct op_part op_elf_section(const struct op_elf *binary, const char *name);
/* The first segment of a type, or NULL. */
const GElf_Phdr *op_elf_segment(const struct op_elf *binary, uint32_t type);
/* From an address to the end of its segment. Bad when no segment with these PF_ flags has it. */
struct op_cursor op_elf_at(const struct op_elf *binary, struct op_elfaddr address, uint32_t flags);
bool op_elf_is_program(const struct op_elf *binary);
/* Where a program or the dynamic linker starts; as a rule, 0 for a library. */
struct op_elfaddr op_elf_entry(const struct op_elf *binary);
