/* Reads functions and lines from .gopclntab, in its layouts since Go 1.16. */
#include "report/symbols/gopclntab.h"

#include "libop/go_module.h"

#define MAGIC_1_16 0xfffffffau
#define MAGIC_1_18 0xfffffff0u
#define MAGIC_1_20 0xfffffff1u
#define MOST_PADDING 64

/* The 32-bit fields of a function's record, after its address. */
enum field {
	NAME,
	ARGUMENTS,
	DEFER,
	STACK_TABLE,
	FILE_TABLE,
	LINE_TABLE,
	DATA_COUNT,
	UNIT,
	FIELDS
};

struct function {
	uint64_t start, end; /* from the table's `text` */
	uint32_t fields[FIELDS];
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

static bool read_header(struct op_cursor bytes, struct op_go_table *table, bool *relative)
{
	struct op_cursor header = bytes;
	uint32_t magic = op_take_u32(&header);
	uint16_t padding = op_take_u16(&header);
	uint8_t quantum = op_take_u8(&header), word = op_take_u8(&header);

	*relative = magic == MAGIC_1_18 || magic == MAGIC_1_20;
	if ((!*relative && magic != MAGIC_1_16) || padding || !quantum || (word != 4 && word != 8))
		return false;
	table->quantum = quantum;
	table->field_size = *relative ? 4 : word;
	table->count = take_sized(&header, word);
	take_sized(&header, word); /* the number of files */
	table->text = *relative ? take_sized(&header, word) : 0;
	table->names = from_offset(bytes, take_sized(&header, word));
	table->units = from_offset(bytes, take_sized(&header, word));
	table->files = from_offset(bytes, take_sized(&header, word));
	table->values = from_offset(bytes, take_sized(&header, word));
	table->functions = from_offset(bytes, take_sized(&header, word));
	return !header.bad && !table->names.bad && !table->functions.bad && table->count &&
	       table->count < table->functions.left / (2 * (uint64_t)table->field_size);
}

static struct op_cursor entry_at(const struct op_go_table *table, uint64_t index)
{
	return from_offset(table->functions, index * 2 * table->field_size);
}

/* Entry `count` is the end of the last function. */
static uint64_t start_of(const struct op_go_table *table, uint64_t index)
{
	struct op_cursor entry = entry_at(table, index);

	return take_sized(&entry, table->field_size);
}

static bool read_function(const struct op_go_table *table, uint64_t index,
			  struct function *function)
{
	struct op_cursor entry = entry_at(table, index);

	function->start = take_sized(&entry, table->field_size);
	function->end = start_of(table, index + 1);
	struct op_cursor record =
		from_offset(table->functions, take_sized(&entry, table->field_size));
	bool agrees = take_sized(&record, table->field_size) == function->start;

	for (int i = 0; i < FIELDS; i++)
		function->fields[i] = op_take_u32(&record);
	return agrees && !record.bad;
}

bool op_go_table_parse(struct op_cursor bytes, struct op_elfaddr text, uint64_t text_size,
		       struct op_go_table *table)
{
	bool relative;

	if (!read_header(bytes, table, &relative))
		return false;
	/* The start may be left out. It is still known if Go's code is all that there is. */
	if (relative && !table->text) {
		if (text_size - start_of(table, table->count) > MOST_PADDING)
			return false;
		table->text = text.v;
	}
	return table->text + start_of(table, 0) - text.v < text_size;
}

bool op_go_table_find(const struct op_binary *binary, struct op_go_table *table)
{
	const asection *text = op_binary_section(binary, ".text");
	const asection *home = op_binary_section(binary, ".gopclntab");

	if (!home)
		home = op_binary_section(binary, ".data.rel.ro.gopclntab");
	/* An external linker merges it into this one. */
	if (!home && op_binary_section(binary, ".go.buildinfo"))
		home = op_binary_section(binary, ".data.rel.ro");
	if (!text || !home)
		return false;

	const asection *module = op_binary_section(binary, OP_GO_MODULE_SECTION);
	struct op_elfaddr start = { text->vma };
	uint64_t size = text->size;

	if (binary->wide)
		op_go_module_text(op_binary_section_bytes(binary, module), &start, &size);
	for (struct op_cursor at = op_binary_section_bytes(binary, home); !at.bad; op_take_u32(&at))
		if (op_go_table_parse(at, start, size, table))
			return true;
	return false;
}

void op_go_functions(const struct op_go_table *table, struct op_extents *functions)
{
	struct function function;

	for (uint64_t i = 0; i < table->count; i++) {
		if (!read_function(table, i, &function))
			continue;
		struct op_cursor text = from_offset(table->names, function.fields[NAME]);
		const char *name = op_take_string(&text);

		if (*name)
			op_extents_add(functions, table->text + function.start,
				       table->text + function.end, name, 0);
	}
}

/* A table of values holds runs: a zigzag change of the value, and then the run's length. */
static bool value_at(const struct op_go_table *table, uint32_t offset, uint64_t within,
		     uint32_t *value)
{
	struct op_cursor runs = from_offset(table->values, offset);

	*value = UINT32_MAX;
	for (uint64_t end = 0; offset && !runs.bad;) {
		uint32_t change = (uint32_t)op_take_varint(&runs);

		if (!change && end)
			return false;
		*value += change & 1 ? ~(change >> 1) : change >> 1;
		end += op_take_varint(&runs) * table->quantum;
		if (within < end)
			return !runs.bad && *value != UINT32_MAX;
	}
	return false;
}

const char *op_go_line(const struct op_go_table *table, struct op_elfaddr address, unsigned *line)
{
	uint64_t at = address.v - table->text, low = 0, high = table->count;
	struct function function;
	uint32_t file;

	while (high - low > 1) {
		uint64_t middle = low + (high - low) / 2;

		*(start_of(table, middle) <= at ? &low : &high) = middle;
	}
	if (!read_function(table, low, &function) || at < function.start || at >= function.end ||
	    !value_at(table, function.fields[FILE_TABLE], at - function.start, &file) ||
	    !value_at(table, function.fields[LINE_TABLE], at - function.start, line))
		return NULL;
	struct op_cursor entry =
		from_offset(table->units, 4 * ((uint64_t)function.fields[UNIT] + file));
	struct op_cursor path = from_offset(table->files, op_take_u32(&entry));
	const char *text = op_take_string(&path);

	return !entry.bad && *text ? text : NULL;
}
