/* Opens an ELF file in libbfd, and reads its program headers. */
#include "report/symbols/binary.h"

#include <elf.h>
#include <stdarg.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "libop/file.h"
#include "libop/text.h"

#define LONGEST_BUILD_ID 64

static struct op_cursor bytes_from(const struct op_binary *binary, uint64_t offset, uint64_t size)
{
	struct op_cursor file = op_cursor_over(binary->bytes, binary->size);

	op_take_bytes(&file, offset);
	return op_take_cursor(&file, size);
}

static void *stream_open(bfd *abfd, void *binary)
{
	(void)abfd;
	return binary;
}

static file_ptr stream_read(bfd *abfd, void *stream, void *out, file_ptr size, file_ptr offset)
{
	const struct op_binary *binary = stream;

	(void)abfd;
	if (offset < 0 || size <= 0 || (uint64_t)offset >= binary->size)
		return 0;
	size = OP_MIN(size, (file_ptr)binary->size - offset);
	memcpy(out, binary->bytes + offset, (size_t)size);
	return size;
}

static int stream_stat(bfd *abfd, void *stream, struct stat *status)
{
	(void)abfd;
	*status = (struct stat){ .st_mode = S_IFREG,
				 .st_size = (off_t)((const struct op_binary *)stream)->size };
	return 0;
}

static void ignore_complaint(const char *format, va_list arguments)
{
	(void)format;
	(void)arguments;
}

static bfd *open_in_bfd(struct op_binary *binary)
{
	bfd_init();
	bfd_set_error_handler(ignore_complaint);
	/* "default", or else $GNUTARGET would choose. */
	bfd *abfd = bfd_openr_iovec("image", "default", stream_open, binary, stream_read, NULL,
				    stream_stat);

	if (!abfd)
		return NULL;
	abfd->flags |= BFD_DECOMPRESS;
	if (bfd_check_format(abfd, bfd_object) && bfd_get_flavour(abfd) == bfd_target_elf_flavour)
		return abfd;
	bfd_close(abfd);
	return NULL;
}

static uint64_t take_word(const struct op_binary *binary, struct op_cursor *cursor)
{
	return binary->wide ? op_take_u64(cursor) : op_take_u32(cursor);
}

static struct op_segment take_segment(const struct op_binary *binary, struct op_cursor *entry)
{
	struct op_segment segment = { .type = op_take_u32(entry) };

	if (binary->wide)
		segment.flags = op_take_u32(entry);
	segment.offset = take_word(binary, entry);
	segment.address = take_word(binary, entry);
	take_word(binary, entry); /* physical address */
	segment.file_size = take_word(binary, entry);
	take_word(binary, entry); /* size in memory */
	if (!binary->wide)
		segment.flags = op_take_u32(entry);
	return segment;
}

static bool read_headers(struct op_binary *binary)
{
	struct op_cursor header = op_cursor_over(binary->bytes, binary->size);
	const unsigned char *ident = op_take_bytes(&header, EI_NIDENT);

	if (!ident || memcmp(ident, ELFMAG, SELFMAG) != 0 || ident[EI_DATA] != ELFDATA2LSB)
		return false;
	binary->wide = ident[EI_CLASS] == ELFCLASS64;
	binary->relocatable = op_take_u16(&header) == ET_REL;
	op_take_bytes(&header, 6);  /* machine, version */
	take_word(binary, &header); /* entry point */
	uint64_t segments_at = take_word(binary, &header);
	uint64_t sections_at = take_word(binary, &header);

	op_take_bytes(&header, 6); /* flags, this header's size */
	uint64_t entry_size = op_take_u16(&header), count = op_take_u16(&header);
	uint64_t section_size = op_take_u16(&header), sections = op_take_u16(&header);
	struct op_cursor table = bytes_from(binary, segments_at, entry_size * count);

	binary->truncated =
		table.bad || bytes_from(binary, sections_at, section_size * sections).bad;
	for (uint64_t i = 0; i < count; i++) {
		struct op_cursor entry = op_take_cursor(&table, entry_size);
		struct op_segment segment = take_segment(binary, &entry);

		if (!entry.bad)
			*OP_PUSH(&binary->segments) = segment;
	}
	return !header.bad;
}

static char *build_id_of(const bfd *abfd)
{
	char text[2 * LONGEST_BUILD_ID + 1] = "";

	if (abfd && abfd->build_id && abfd->build_id->size <= LONGEST_BUILD_ID)
		op_hex(text, abfd->build_id->data, abfd->build_id->size);
	return op_strdup(text);
}

static struct op_binary *create(int fd, unsigned char *bytes, size_t size)
{
	struct op_binary *binary = op_alloc(1, sizeof(*binary));

	binary->fd = fd;
	binary->bytes = bytes;
	binary->size = size;
	if (!read_headers(binary)) {
		op_binary_close(binary);
		return NULL;
	}
	binary->bfd = open_in_bfd(binary);
	binary->build_id = build_id_of(binary->bfd);
	return binary;
}

struct op_binary *op_binary_open(int fd)
{
	struct stat status;
	void *bytes = MAP_FAILED;

	if (fd >= 0 && fstat(fd, &status) == 0)
		bytes = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
	if (bytes != MAP_FAILED)
		return create(fd, bytes, (size_t)status.st_size);
	op_close(&fd);
	return NULL;
}

struct op_binary *op_binary_adopt(unsigned char *bytes, size_t size)
{
	return create(-1, bytes, size);
}

void op_binary_close(struct op_binary *binary)
{
	if (!binary)
		return;
	if (binary->bfd)
		bfd_close(binary->bfd);
	if (binary->fd >= 0)
		munmap(binary->bytes, binary->size);
	else
		free(binary->bytes);
	op_close(&binary->fd);
	free(binary->segments.at);
	free(binary->build_id);
	free(binary);
}

static bool address_in(const struct op_binary *binary, uint32_t flags, struct op_fileoff offset,
		       struct op_elfaddr *address)
{
	for (size_t i = 0; i < binary->segments.count; i++) {
		const struct op_segment *segment = &binary->segments.at[i];

		if (segment->type == PT_LOAD && (segment->flags & flags) == flags &&
		    offset.v - segment->offset < segment->file_size) {
			address->v = segment->address + (offset.v - segment->offset);
			return true;
		}
	}
	return false;
}

bool op_binary_code_address(const struct op_binary *binary, struct op_fileoff offset,
			    struct op_elfaddr *address)
{
	return address_in(binary, PF_X, offset, address) || address_in(binary, 0, offset, address);
}

bool op_binary_data_address(const struct op_binary *binary, struct op_fileoff offset,
			    struct op_elfaddr *address)
{
	for (size_t i = binary->segments.count; i-- > 0;) {
		const struct op_segment *segment = &binary->segments.at[i];

		if (segment->type == PT_LOAD && segment->flags & PF_X) {
			address->v = segment->address + (offset.v - segment->offset);
			return true;
		}
	}
	return false;
}

static const struct op_segment *segment_at(const struct op_binary *binary,
					   struct op_elfaddr address)
{
	for (size_t i = 0; i < binary->segments.count; i++) {
		const struct op_segment *segment = &binary->segments.at[i];

		if (segment->type == PT_LOAD && address.v - segment->address < segment->file_size)
			return segment;
	}
	return NULL;
}

bool op_binary_offset(const struct op_binary *binary, struct op_elfaddr address,
		      struct op_fileoff *offset)
{
	const struct op_segment *segment = segment_at(binary, address);

	if (segment)
		offset->v = segment->offset + (address.v - segment->address);
	return segment;
}

struct op_cursor op_binary_bytes_at(const struct op_binary *binary, struct op_elfaddr address)
{
	const struct op_segment *segment = segment_at(binary, address);

	if (!segment)
		return (struct op_cursor){ .bad = true };
	struct op_cursor bytes = bytes_from(binary, segment->offset, segment->file_size);

	op_take_bytes(&bytes, address.v - segment->address);
	return bytes;
}

asection *op_binary_section(const struct op_binary *binary, const char *name)
{
	return binary && binary->bfd ? bfd_get_section_by_name(binary->bfd, name) : NULL;
}

asection *op_binary_code_section(const struct op_binary *binary, struct op_elfaddr address)
{
	if (binary->relocatable) /* all of its sections start at 0 */
		return op_binary_section(binary, ".text");
	for (asection *at = binary->bfd ? binary->bfd->sections : NULL; at; at = at->next)
		if (at->flags & SEC_CODE && address.v - at->vma < at->size)
			return at;
	return NULL;
}

struct op_cursor op_binary_section_bytes(const struct op_binary *binary, const asection *section)
{
	if (!section || !(section->flags & SEC_HAS_CONTENTS))
		return (struct op_cursor){ .bad = true };
	return bytes_from(binary, (uint64_t)section->filepos, section->size);
}

bool op_binary_has_symtab(const struct op_binary *binary)
{
	return binary && binary->bfd && binary->bfd->flags & HAS_SYMS &&
	       bfd_get_symtab_upper_bound(binary->bfd) > (long)sizeof(asymbol *);
}

bool op_binary_has_dwarf(const struct op_binary *binary)
{
	return op_binary_section(binary, ".debug_info") ||
	       op_binary_section(binary, ".zdebug_info");
}
