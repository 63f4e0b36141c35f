/* The parts of an ELF file that unwind rules come from. */
#pragma once

#include <gelf.h>

#include "daemon/unwind/rules.h"
#include "libop/error.h"
#include "libop/memory.h"

struct op_binary {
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
bool op_binary_open(struct op_binary *binary, Elf *elf, struct op_err *err);
void op_binary_close(struct op_binary *binary);
/* Decompressed, if need be. */
struct op_part op_binary_section(const struct op_binary *binary, const char *name);
/* The first segment of a type, or NULL. */
const GElf_Phdr *op_binary_segment(const struct op_binary *binary, uint32_t type);
/* From an address to the end of its segment. Bad when no segment with these PF_ flags has it. */
struct op_cursor op_binary_at(const struct op_binary *binary, struct op_elfaddr address,
			      uint32_t flags);
bool op_binary_is_program(const struct op_binary *binary);
/* Where a program or the dynamic linker starts; as a rule, 0 for a library. */
struct op_elfaddr op_binary_entry(const struct op_binary *binary);
