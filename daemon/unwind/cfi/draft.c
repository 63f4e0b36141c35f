/* Collects rules from the sources, and lays them out as a table. */
#include "daemon/unwind/cfi/draft.h"

void op_draft_init(struct op_draft *draft, const struct op_elf *binary)
{
	*draft = (struct op_draft){ .binary = binary };
	op_table_init(&draft->rules, sizeof(struct op_rule), sizeof(struct op_rule));
}

void op_draft_free(struct op_draft *draft)
{
	op_table_free(&draft->rules);
	free(draft->rows.at);
	free(draft->pieces.at);
}

struct op_cursor op_draft_begin(struct op_draft *draft, struct op_elfaddr start, uint64_t size)
{
	struct op_cursor rest = op_elf_at(draft->binary, start, PF_X);
	struct op_cursor code = op_take_cursor(&rest, size);

	if (code.bad || !size || size > UINT32_MAX)
		return (struct op_cursor){ .bad = true };

	uint64_t offset = (uint64_t)(code.at - draft->binary->bytes.at);

	*OP_PUSH(&draft->pieces) = (struct op_piece){ offset, offset + size, draft->rows.count, 0 };
	return code;
}

static uint32_t number_of(struct op_draft *draft, const struct op_rule *rule)
{
	if (!rule->flags)
		return 0;
	return draft->rules.count < OP_RULES_MAX_RULES - 1 ? op_table_add(&draft->rules, rule)
							   : op_table_find(&draft->rules, rule);
}

void op_draft_rule(struct op_draft *draft, uint64_t distance, const struct op_rule *rule)
{
	struct op_piece *piece = &draft->pieces.at[draft->pieces.count - 1];

	if (distance >= piece->end - piece->start)
		return;
	if (piece->row_count && draft->rows.at[draft->rows.count - 1].distance >= distance) {
		draft->rows.at[draft->rows.count - 1].rule = number_of(draft, rule);
		return;
	}
	*OP_PUSH(&draft->rows) =
		(struct op_draft_row){ (uint32_t)distance, number_of(draft, rule) };
	piece->row_count++;
}

static int by_start(const void *a, const void *b)
{
	const struct op_piece *left = a, *right = b;

	return (left->start > right->start) - (left->start < right->start);
}

void op_draft_settle(struct op_draft *draft)
{
	size_t count = draft->pieces.count, old = 0, fresh = draft->settled, kept = 0;

	if (fresh == count)
		return;

	struct op_piece *from = draft->pieces.at, *merged = op_alloc(count, sizeof(*merged));

	qsort(from + fresh, count - fresh, sizeof(*from), by_start);
	while (old < draft->settled || fresh < count) {
		if (fresh == count ||
		    (old < draft->settled && from[old].start <= from[fresh].start)) {
			merged[kept++] = from[old++];
			continue;
		}
		if ((!kept || merged[kept - 1].end <= from[fresh].start) &&
		    (old == draft->settled || from[fresh].end <= from[old].start))
			merged[kept++] = from[fresh];
		fresh++;
	}
	free(from);
	draft->pieces.at = merged;
	draft->pieces.room = count;
	draft->pieces.count = draft->settled = kept;
}

struct layout {
	OP_ARRAY(uint32_t) pages;
	OP_ARRAY(struct op_rule_row) rows;
	uint32_t rule; /* in force */
};

static void reach_page(struct layout *layout, uint64_t page)
{
	while (layout->pages.count <= page)
		*OP_PUSH(&layout->pages) = (uint32_t)layout->rows.count;
}

static void lay_row(struct layout *layout, uint64_t offset, uint32_t rule)
{
	if (rule == layout->rule)
		return;
	reach_page(layout, offset >> OP_RULES_PAGE_BITS);
	*OP_PUSH(&layout->rows) =
		(struct op_rule_row){ offset & ((1U << OP_RULES_PAGE_BITS) - 1), (uint16_t)rule };
	layout->rule = rule;
}

static void draft_write(const struct op_draft *draft, struct op_buffer *out)
{
	struct layout layout = { 0 };

	for (size_t i = 0; i < draft->settled; i++) {
		const struct op_piece *piece = &draft->pieces.at[i];

		for (size_t row = piece->first_row; row < piece->first_row + piece->row_count;
		     row++)
			lay_row(&layout, piece->start + draft->rows.at[row].distance,
				draft->rows.at[row].rule);
		if (i + 1 == draft->settled || piece[1].start != piece->end || !piece[1].row_count)
			lay_row(&layout, piece->end, 0);
	}
	reach_page(&layout, layout.pages.count);

	struct op_rules_header header = { OP_RULES_MAGIC, draft->binary->machine,
					  draft->rules.count + 1, (uint32_t)layout.pages.count - 1,
					  (uint32_t)layout.rows.count };

	op_put(out, &header, sizeof(header));
	for (op_id id = 0; id < header.rule_count; id++)
		op_put(out, op_table_row(&draft->rules, id), sizeof(struct op_rule));
	op_put(out, layout.pages.at, layout.pages.count * sizeof(*layout.pages.at));
	op_put(out, layout.rows.at, layout.rows.count * sizeof(*layout.rows.at));
	free(layout.pages.at);
	free(layout.rows.at);
}

struct op_rule op_rule_at_entry(const struct op_elf *binary, int32_t pushed)
{
	struct op_abi abi = binary->abi;
	struct op_rule rule = {
		.cfa = { pushed + abi.word, abi.stack_pointer, OP_HOW_IS },
		.return_address = { -abi.word, OP_BASE_CFA, OP_HOW_AT },
		.frame_pointer.how = OP_HOW_SAME,
		.spare.how = OP_HOW_SAME,
		.flags = OP_RULE_CFI,
	};

	if (binary->machine == OP_MACHINE_ARM64) {
		rule.cfa.offset = pushed;
		rule.return_address = (struct op_recipe){ 0, abi.spare, OP_HOW_IS };
		rule.spare.how = OP_HOW_UNKNOWN;
	}
	return rule;
}

bool op_compile_rules(Elf *elf, struct op_buffer *out, struct op_err *err)
{
	static void (*const sources[])(struct op_draft *) = {
		op_add_go_functions,	    op_add_call_frames, op_add_stubs,
		op_add_frameless_functions, op_add_leftovers,
	};
	OP_CLEANUP(op_elf_close) struct op_elf binary = { 0 };
	struct op_draft draft;

	if (!op_elf_open(&binary, elf, err))
		return false;
	op_draft_init(&draft, &binary);
	for (size_t i = 0; i < OP_LENGTH(sources); i++) {
		sources[i](&draft);
		op_draft_settle(&draft);
	}
	draft_write(&draft, out);
	op_draft_free(&draft);
	return true;
}
