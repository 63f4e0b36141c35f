/* Reads function names from .gopclntab, in its layouts since Go 1.16. */
#include "report/symbols/gopclntab.h"

#define MAGIC_1_16 0xfffffffau
#define MAGIC_1_18 0xfffffff0u
#define MAGIC_1_20 0xfffffff1u
#define MOST_PADDING 64

struct table {
	uint64_t count, text;
	unsigned field_size; /* of an entry's address and of its offset */
	struct op_cursor names, functions;
};

static uint64_t take_sized(struct op_cursor *cursor, unsigned size)
{
	return size == 8 ? op_take_u64(cursor) : op_take_u32(cursor);
}

static struct op_cursor from_offset(struct op_cursor bytes, uint64_t offset)
{
	op_take_bytes(&bytes, offset);
	return bytes;
}

static bool read_header(struct op_cursor bytes, struct table *table, bool *relative)
{
	struct op_cursor header = bytes;
	uint32_t magic = op_take_u32(&header);
	uint16_t padding = op_take_u16(&header);
	uint8_t quantum = op_take_u8(&header), word = op_take_u8(&header);

	*relative = magic == MAGIC_1_18 || magic == MAGIC_1_20;
	if ((!*relative && magic != MAGIC_1_16) || padding || !quantum || (word != 4 && word != 8))
		return false;
	table->field_size = *relative ? 4 : word;
	table->count = take_sized(&header, word);
	take_sized(&header, word); /* the number of files */
	table->text = *relative ? take_sized(&header, word) : 0;
	table->names = from_offset(bytes, take_sized(&header, word));
	op_take_bytes(&header, 3 * (uint64_t)word); /* units, files and values */
	table->functions = from_offset(bytes, take_sized(&header, word));
	return !header.bad && !table->names.bad && !table->functions.bad && table->count &&
	       table->count < table->functions.left / (2 * (uint64_t)table->field_size);
}

/* Entry `count` is the end of the last function. */
static uint64_t entry_at(const struct table *table, uint64_t index, uint64_t *record)
{
	struct op_cursor entry = from_offset(table->functions, index * 2 * table->field_size);
	uint64_t start = take_sized(&entry, table->field_size);

	*record = take_sized(&entry, table->field_size);
	return start;
}

static const char *name_of(const struct table *table, uint64_t start, uint64_t record_at)
{
	struct op_cursor record = from_offset(table->functions, record_at);
	bool agrees = take_sized(&record, table->field_size) == start;
	struct op_cursor name = from_offset(table->names, op_take_u32(&record));

	return agrees && !record.bad ? op_take_string(&name) : "";
}

bool op_gopclntab_parse(struct op_cursor bytes, struct op_elfaddr text, uint64_t text_size,
			struct op_extents *functions)
{
	struct table table;
	uint64_t record, next_record;
	bool relative;

	if (!read_header(bytes, &table, &relative))
		return false;
	/* The start is left out when it needs a relocation. It is known if Go's code is all there
	 * is. */
	if (relative && !table.text) {
		if (text_size - entry_at(&table, table.count, &record) > MOST_PADDING)
			return false;
		table.text = text.v;
	}
	if (table.text + entry_at(&table, 0, &record) - text.v >= text_size)
		return false;
	for (uint64_t i = 0; i < table.count; i++) {
		uint64_t start = entry_at(&table, i, &record);
		uint64_t end = entry_at(&table, i + 1, &next_record);
		const char *name = name_of(&table, start, record);

		if (*name)
			op_extents_add(functions, table.text + start, table.text + end, name, 0);
	}
	return true;
}

void op_gopclntab_functions(const struct op_binary *binary, struct op_extents *functions)
{
	const asection *text = op_binary_section(binary, ".text");
	const asection *home = op_binary_section(binary, ".gopclntab");

	if (!home)
		home = op_binary_section(binary, ".data.rel.ro.gopclntab");
	/* An external linker merges it into this one. */
	if (!home && op_binary_section(binary, ".go.buildinfo"))
		home = op_binary_section(binary, ".data.rel.ro");
	if (!text || !home)
		return;
	for (struct op_cursor at = op_binary_section_bytes(binary, home); !at.bad; op_take_u32(&at))
		if (op_gopclntab_parse(at, (struct op_elfaddr){ text->vma }, text->size, functions))
			return;
}
