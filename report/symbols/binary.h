/* An ELF file, open in libbfd. For sandboxed children only.
 * Fields of libbfd's structures are read directly, since their accessors changed in 2.34. */
#pragma once

#include <bfd.h>

#include "libop/address.h"
#include "libop/bytes.h"
#include "libop/memory.h"

struct op_segment {
	uint64_t offset, address, file_size;
	uint32_t type, flags;
};

struct op_binary {
	int fd; /* -1 for one that is only in memory */
	unsigned char *bytes;
	size_t size;
	bfd *bfd; /* NULL when the sections cannot be read; the segments may still be */
	bool wide, relocatable;
	bool truncated;
	char *build_id;			      /* in hex; "" when there is none */
	OP_ARRAY(struct op_segment) segments; /* libbfd does not publish these */
};

/* Each takes over what it is given. NULL for a descriptor of -1, or what is not ELF. */
struct op_binary *op_binary_open(int fd);
struct op_binary *op_binary_adopt(unsigned char *bytes, size_t size);
/* NULL is fine. */
void op_binary_close(struct op_binary *binary);

/* False when no loadable segment covers the offset. */
bool op_binary_code_address(const struct op_binary *binary, struct op_fileoff offset,
			    struct op_elfaddr *address);
/* A variable may have no place in the file, so its offset counts as if the code went on. */
bool op_binary_data_address(const struct op_binary *binary, struct op_fileoff offset,
			    struct op_elfaddr *address);
bool op_binary_offset(const struct op_binary *binary, struct op_elfaddr address,
		      struct op_fileoff *offset);
/* From an address to the end of its segment; bad when there is none. */
struct op_cursor op_binary_bytes_at(const struct op_binary *binary, struct op_elfaddr address);

/* NULL when there is none, and for a NULL binary. */
asection *op_binary_section(const struct op_binary *binary, const char *name);
asection *op_binary_code_section(const struct op_binary *binary, struct op_elfaddr address);
/* As they are in the file, so never decompressed. Bad for NULL, or a section without bytes. */
struct op_cursor op_binary_section_bytes(const struct op_binary *binary, const asection *section);
bool op_binary_has_symtab(const struct op_binary *binary);
bool op_binary_has_dwarf(const struct op_binary *binary);
