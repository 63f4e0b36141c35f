/* Finds build-ids. */
#include "daemon/images/elf_notes.h"

#include <elf.h>
#include <fcntl.h>
#include <unistd.h>

#include "libop/file.h"

#define MAX_SEGMENTS 128
#define MAX_NOTE_BYTES 4096

static struct op_cursor read_at(int fd, void *bytes, size_t size, uint64_t offset)
{
	ssize_t got = offset > INT64_MAX ? -1 : pread(fd, bytes, size, (off_t)offset);

	return op_cursor_over(bytes, OP_MAX(got, 0));
}

static void skip_padding(struct op_cursor *notes, const unsigned char *start, size_t alignment)
{
	op_take_bytes(notes, OP_MIN(notes->left, -(size_t)(notes->at - start) % alignment));
}

static struct op_build_id find_in_notes(struct op_cursor notes, size_t alignment)
{
	const unsigned char *start = notes.at;
	struct op_build_id build_id = { 0 };

	while (notes.left && !notes.bad) {
		uint32_t name_size = op_take_u32(&notes), size = op_take_u32(&notes);
		uint32_t type = op_take_u32(&notes);
		const void *name = op_take_bytes(&notes, name_size), *value;

		skip_padding(&notes, start, alignment);
		value = op_take_bytes(&notes, size);
		if (!notes.bad && type == NT_GNU_BUILD_ID && name_size == sizeof(ELF_NOTE_GNU) &&
		    !memcmp(name, ELF_NOTE_GNU, name_size)) {
			build_id.size = OP_MIN(size, OP_MAX_BUILD_ID);
			memcpy(build_id.bytes, value, build_id.size);
			break;
		}
		skip_padding(&notes, start, alignment);
	}
	return build_id;
}

static Elf64_Phdr take_segment(struct op_cursor *table, bool wide)
{
	Elf64_Phdr segment;
	Elf32_Phdr narrow;

	if (wide) {
		op_take(table, &segment, sizeof(segment));
		return segment;
	}
	op_take(table, &narrow, sizeof(narrow));
	return (Elf64_Phdr){ .p_type = narrow.p_type,
			     .p_offset = narrow.p_offset,
			     .p_filesz = narrow.p_filesz,
			     .p_align = narrow.p_align };
}

bool op_elf_build_id(int fd, struct op_build_id *build_id)
{
	union {
		Elf64_Ehdr wide;
		Elf32_Ehdr narrow;
	} header = { 0 };
	unsigned char segments[MAX_SEGMENTS * sizeof(Elf64_Phdr)], notes[MAX_NOTE_BYTES];
	struct op_cursor table;
	unsigned count;
	bool wide;

	*build_id = (struct op_build_id){ 0 };
	read_at(fd, &header, sizeof(header), 0);
	if (memcmp(header.wide.e_ident, ELFMAG, SELFMAG) != 0)
		return false;
	wide = header.wide.e_ident[EI_CLASS] == ELFCLASS64;
	count = wide ? header.wide.e_phnum : header.narrow.e_phnum;
	table = read_at(fd, segments, OP_MIN(count, MAX_SEGMENTS) * sizeof(Elf64_Phdr),
			wide ? header.wide.e_phoff : header.narrow.e_phoff);
	for (unsigned i = 0; i < count && !table.bad && !build_id->size; i++) {
		Elf64_Phdr segment = take_segment(&table, wide);
		size_t size = OP_MIN(segment.p_filesz, sizeof(notes));

		if (segment.p_type == PT_NOTE)
			*build_id = find_in_notes(read_at(fd, notes, size, segment.p_offset),
						  segment.p_align == 8 ? 8 : 4);
	}
	return true;
}

struct op_build_id op_notes_file_build_id(const char *path)
{
	OP_AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	unsigned char notes[MAX_NOTE_BYTES];

	return find_in_notes(read_at(fd, notes, sizeof(notes), 0), 4);
}
