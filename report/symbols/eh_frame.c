/* Reads just enough of .eh_frame for each function's start and size. libbfd has no such reader. */
#include "report/symbols/eh_frame.h"

#include <elf.h>

#include "libop/eh_pointer.h"

#define LONGEST_AUGMENTATION 16

struct table {
	struct op_cursor bytes;
	uint64_t address;
	bool wide;
};

static uint64_t take_pointer(const struct table *table, struct op_cursor *cursor, uint8_t encoding)
{
	uint64_t here = table->address + (uint64_t)(cursor->at - table->bytes.at);

	return op_take_eh_pointer(cursor, encoding, table->wide, here);
}

static struct op_cursor take_entry(struct op_cursor *cursor)
{
	uint64_t size = op_take_u32(cursor);

	return op_take_cursor(cursor, size == UINT32_MAX ? op_take_u64(cursor) : size);
}

/* How the FDEs that share the CIE at `offset` encode their addresses. */
static uint8_t address_encoding(const struct table *table, uint64_t offset)
{
	struct op_cursor from = table->bytes;

	op_take_bytes(&from, offset);
	struct op_cursor cie = take_entry(&from);
	uint32_t id = op_take_u32(&cie);
	uint8_t version = op_take_u8(&cie), encoding = OP_EH_NATIVE;

	if (cie.bad || id != 0 || !memchr(cie.at, 0, OP_MIN(cie.left, LONGEST_AUGMENTATION)))
		return OP_EH_OMITTED;
	const char *augmentation = op_take_string(&cie);

	if (*augmentation != 'z')
		return *augmentation ? OP_EH_OMITTED : OP_EH_NATIVE;
	op_take_varint(&cie); /* code alignment */
	op_take_varint(&cie); /* data alignment */
	if (version == 1)     /* return address column */
		op_take_u8(&cie);
	else
		op_take_varint(&cie);
	op_take_varint(&cie); /* the size of what follows */
	for (const char *letter = augmentation + 1; *letter; letter++) {
		if (*letter == 'R')
			encoding = op_take_u8(&cie);
		else if (*letter == 'L')
			op_take_u8(&cie);
		else if (*letter == 'P')
			op_take_eh_number(&cie, op_take_u8(&cie), table->wide);
	}
	return cie.bad ? OP_EH_OMITTED : encoding;
}

void op_eh_frame_parse(struct op_cursor bytes, struct op_elfaddr address, bool wide,
		       struct op_extents *bounds)
{
	const struct table table = { bytes, address.v, wide };
	uint64_t cie = UINT64_MAX;
	uint8_t encoding = OP_EH_OMITTED;

	for (struct op_cursor entry; entry = take_entry(&bytes), !entry.bad && entry.left;) {
		uint64_t here = (uint64_t)(entry.at - table.bytes.at);
		uint32_t back_to_cie = op_take_u32(&entry);

		if (back_to_cie == 0 || back_to_cie > here)
			continue;
		if (cie != here - back_to_cie) {
			cie = here - back_to_cie;
			encoding = address_encoding(&table, cie);
		}
		uint64_t start = take_pointer(&table, &entry, encoding);
		uint64_t size = op_take_eh_number(&entry, encoding, table.wide);

		if (!entry.bad && start != 0)
			op_extents_add(bounds, start, start + size, NULL, 0);
	}
}

static void parse_by_header(const struct op_binary *binary, struct op_elfaddr at,
			    struct op_extents *bounds)
{
	const struct table header = { op_binary_bytes_at(binary, at), at.v, binary->wide };
	struct op_cursor cursor = header.bytes;
	uint8_t version = op_take_u8(&cursor), encoding = op_take_u8(&cursor);

	op_take_u16(&cursor); /* the encodings of the search table */
	struct op_elfaddr address = { take_pointer(&header, &cursor, encoding) };

	if (!cursor.bad && version == 1)
		op_eh_frame_parse(op_binary_bytes_at(binary, address), address, binary->wide,
				  bounds);
}

void op_eh_frame_bounds(const struct op_binary *binary, struct op_extents *bounds)
{
	const asection *section = op_binary_section(binary, ".eh_frame");

	if (section && !binary->relocatable)
		op_eh_frame_parse(op_binary_section_bytes(binary, section),
				  (struct op_elfaddr){ section->vma }, binary->wide, bounds);
	for (size_t i = 0; i < binary->segments.count && !section; i++) {
		if (binary->segments.at[i].type == PT_GNU_EH_FRAME) {
			parse_by_header(binary,
					(struct op_elfaddr){ binary->segments.at[i].address },
					bounds);
			break;
		}
	}
	op_extents_sort(bounds);
}
