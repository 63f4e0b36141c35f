/* Rules from the function table that every Go program carries, stripped or not (Go 1.18 on).
 * Unlike Go's CFI, it tells which functions switch stacks. */
#include "daemon/unwind/cfi/draft.h"
#include "libop/go_module.h"

#define MAGIC_1_18 0xfffffff0U
#define MAGIC_1_20 0xfffffff1U

enum { TOP_FRAME = 1, WRITES_STACK_POINTER = 2, MAX_FRAME = 1 << 30 };

struct go_table {
	bool has_start_lines;
	unsigned quantum; /* the unit of distances in code */
	uint64_t function_count, text;
	struct op_cursor values, functions;
};

static struct op_cursor from_offset(struct op_cursor bytes, uint64_t offset)
{
	op_take_bytes(&bytes, offset);
	return bytes;
}

static uint64_t text_of_module(const struct op_elf *binary)
{
	struct op_elfaddr start = { 0 };
	uint64_t size;

	op_go_module_text(op_elf_section(binary, OP_GO_MODULE_SECTION).bytes, &start, &size);
	return start.v;
}

static bool read_header(const struct op_elf *binary, struct go_table *table)
{
	struct op_cursor all = op_elf_section(binary, ".gopclntab").bytes;

	if (!all.left)
		all = op_elf_section(binary, ".data.rel.ro.gopclntab").bytes;

	struct op_cursor in = all;
	uint32_t magic = op_take_u32(&in);

	op_take_u16(&in);
	table->has_start_lines = magic == MAGIC_1_20;
	table->quantum = op_take_u8(&in);

	unsigned word = op_take_u8(&in);

	table->function_count = op_take_u64(&in);
	op_take_u64(&in); /* files */
	table->text = op_take_u64(&in) ?: text_of_module(binary);
	op_take_bytes(&in, 3 * sizeof(uint64_t)); /* names, compilation units, file names */
	table->values = from_offset(all, op_take_u64(&in));
	table->functions = from_offset(all, op_take_u64(&in));
	return !in.bad && (magic == MAGIC_1_18 || magic == MAGIC_1_20) && word == 8 && table->text;
}

static struct op_rule rule_for(const struct op_elf *binary, int32_t frame_size)
{
	struct op_rule rule = op_rule_at_entry(binary, frame_size);

	if (!frame_size)
		return rule;
	if (binary->machine == OP_MACHINE_ARM64)
		rule.return_address = (struct op_recipe){ -frame_size, OP_BASE_CFA, OP_HOW_AT };
	rule.frame_pointer.how = rule.spare.how = OP_HOW_UNKNOWN;
	rule.flags |= OP_RULE_FRAME_POINTER;
	return rule;
}

/* Pairs of a zigzag change to the frame's size, and the length of code that it holds for. */
static void add_frame_sizes(struct op_draft *draft, const struct go_table *table,
			    struct op_cursor in, uint64_t code_size)
{
	uint64_t at = 0;
	uint32_t size = UINT32_MAX;

	while (at < code_size) {
		uint32_t change = (uint32_t)op_take_varint(&in);
		uint32_t length = (uint32_t)op_take_varint(&in);

		size += (change >> 1) ^ -(change & 1);
		if (in.bad || !change || !length || size > MAX_FRAME)
			break;

		struct op_rule rule = rule_for(draft->binary, (int32_t)size);

		op_draft_rule(draft, at, &rule);
		at += (uint64_t)length * table->quantum;
	}
	op_draft_rule(draft, at, &(struct op_rule){ 0 });
}

static void add_function(struct op_draft *draft, const struct go_table *table, uint32_t start,
			 uint32_t end, struct op_cursor in)
{
	op_take_bytes(&in, 4 * sizeof(uint32_t)); /* entry, name, arguments, deferred return */

	uint32_t frame_sizes = op_take_u32(&in);

	op_take_bytes(&in, (4 + table->has_start_lines) * sizeof(uint32_t) + 1);

	uint8_t flags = op_take_u8(&in);

	if (in.bad || !frame_sizes || end <= start ||
	    op_draft_begin(draft, (struct op_elfaddr){ table->text + start }, end - start).bad)
		return;
	if (flags & TOP_FRAME)
		op_draft_rule(draft, 0, &(struct op_rule){ .flags = OP_RULE_OUTERMOST });
	else if (flags & WRITES_STACK_POINTER)
		op_draft_rule(draft, 0, &(struct op_rule){ .flags = OP_RULE_CFI });
	else
		add_frame_sizes(draft, table, from_offset(table->values, frame_sizes), end - start);
}

void op_add_go_functions(struct op_draft *draft)
{
	struct go_table table;

	if (!read_header(draft->binary, &table))
		return;

	struct op_cursor index = table.functions;
	uint32_t start = op_take_u32(&index);

	for (uint64_t i = 0; i < table.function_count; i++) {
		uint32_t details = op_take_u32(&index), end = op_take_u32(&index);

		if (index.bad)
			return;
		add_function(draft, &table, start, end, from_offset(table.functions, details));
		start = end;
	}
}
