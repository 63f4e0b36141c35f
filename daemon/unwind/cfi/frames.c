/* Goes through .eh_frame and .debug_frame, which libdw splits into entries. */
#include <dwarf.h>
#include <elfutils/libdw.h>

#include "daemon/unwind/cfi/program.h"
#include "libop/eh_pointer.h"

struct cie {
	uint64_t offset; /* the key */
	struct op_frame_common common;
	uint8_t encoding; /* of addresses */
	bool has_augmentation_size, usable;
};

struct frames {
	struct op_draft *draft;
	struct op_part section;
	Elf_Data data;
	bool is_eh;
	struct op_elfaddr entry_point;
	struct op_table cies;
};

/* `in` reads from within `part`. */
static struct op_elfaddr take_address(struct op_cursor *in, const struct op_part *part,
				      uint8_t encoding, unsigned word)
{
	uint64_t here = part->address.v + (uint64_t)(in->at - part->bytes.at);

	return (struct op_elfaddr){ op_take_eh_pointer(in, encoding, word == 8, here) };
}

static bool read_augmentation(const struct frames *frames, const Dwarf_CIE *from, struct cie *cie)
{
	struct op_cursor data =
		op_cursor_over(from->augmentation_data, from->augmentation_data_size);

	for (const char *letter = from->augmentation; *letter; letter++) {
		if (*letter == 'z')
			cie->has_augmentation_size = true;
		else if (*letter == 'R')
			cie->encoding = op_take_u8(&data);
		else if (*letter == 'L')
			op_take_u8(&data);
		else if (*letter == 'P')
			op_take_eh_number(&data, op_take_u8(&data),
					  frames->draft->binary->abi.word == 8);
		else if (*letter == 'S')
			cie->common.initial.rule.flags |= OP_RULE_SIGNAL;
		else if (*letter != 'B' && *letter != 'G') /* arm64's second key, and stack tags */
			return false;
	}
	return !data.bad;
}

static int read_entry(struct frames *frames, Dwarf_Off offset, Dwarf_Off *next,
		      Dwarf_CFI_Entry *entry)
{
	return dwarf_next_cfi(frames->draft->binary->header.e_ident, &frames->data, frames->is_eh,
			      offset, next, entry);
}

static struct op_cursor between(const uint8_t *start, const uint8_t *end)
{
	return start <= end ? op_cursor_over(start, (size_t)(end - start))
			    : (struct op_cursor){ .bad = true };
}

static const struct cie *cie_at(struct frames *frames, uint64_t offset)
{
	op_id known = op_table_find(&frames->cies, &offset);

	if (known)
		return op_table_row(&frames->cies, known);

	struct cie *cie = op_table_get(&frames->cies, &offset);
	Dwarf_CFI_Entry entry;
	Dwarf_Off next;

	if (read_entry(frames, offset, &next, &entry) || !dwarf_cfi_cie_p(&entry))
		return cie;
	cie->common.code_factor = entry.cie.code_alignment_factor;
	cie->common.data_factor = entry.cie.data_alignment_factor;
	cie->common.return_column = entry.cie.return_address_register;
	cie->usable = cie->common.code_factor <= UINT8_MAX &&
		      read_augmentation(frames, &entry.cie, cie) &&
		      op_run_initial(frames->draft->binary, &cie->common,
				     between(entry.cie.initial_instructions,
					     entry.cie.initial_instructions_end));
	return cie;
}

static void add_function(struct frames *frames, const Dwarf_FDE *fde)
{
	const struct cie *cie = cie_at(frames, fde->CIE_pointer);
	unsigned word = frames->draft->binary->abi.word;
	struct op_cursor in = between(fde->start, fde->end);
	struct op_elfaddr start = take_address(&in, &frames->section, cie->encoding, word);
	uint64_t size = op_take_eh_number(&in, cie->encoding, word == 8);

	if (cie->has_augmentation_size)
		op_take_bytes(&in, op_take_varint(&in));
	/* The linker leaves address 0 for a function that it discarded. */
	if (!cie->usable || in.bad || !start.v)
		return;

	struct op_cursor code = op_draft_begin(frames->draft, start, size);

	if (code.bad)
		return;
	if (start.v == frames->entry_point.v)
		op_draft_rule(frames->draft, 0, &(struct op_rule){ .flags = OP_RULE_OUTERMOST });
	else
		op_run_function(frames->draft, &cie->common, in, start, code);
}

static void add_section(struct op_draft *draft, struct op_part section, bool is_eh)
{
	struct frames frames = {
		.draft = draft,
		.section = section,
		.data = { .d_buf = (void *)section.bytes.at, .d_size = section.bytes.left },
		.is_eh = is_eh,
	};

	/* Only a program's outranks its CFI: the 32-bit vdso's entry point is an ordinary function.
	 */
	if (op_elf_is_program(draft->binary))
		frames.entry_point = op_elf_entry(draft->binary);

	op_table_init(&frames.cies, sizeof(struct cie), sizeof(uint64_t));
	for (Dwarf_Off offset = 0, next = 0; offset < section.bytes.left; offset = next) {
		Dwarf_CFI_Entry entry;

		if (!read_entry(&frames, offset, &next, &entry) && !dwarf_cfi_cie_p(&entry))
			add_function(&frames, &entry.fde);
		if (next <= offset)
			break;
	}
	op_table_free(&frames.cies);
	op_draft_settle(draft);
}

/* Without section headers, the way to it is through its index, as at run time. */
static struct op_part find_eh_frame(const struct op_elf *binary)
{
	const GElf_Phdr *segment = op_elf_segment(binary, PT_GNU_EH_FRAME);
	struct op_part found = op_elf_section(binary, ".eh_frame");

	if (found.bytes.left || !segment)
		return found;

	struct op_part index = { { segment->p_vaddr },
				 op_cursor_over(binary->bytes.at + segment->p_offset,
						segment->p_filesz) };
	struct op_cursor in = index.bytes;
	uint8_t version = op_take_u8(&in), encoding = op_take_u8(&in);

	op_take_u16(&in);
	found.address = take_address(&in, &index, encoding, binary->abi.word);
	if (version == 1 && !in.bad)
		found.bytes = op_elf_at(binary, found.address, 0);
	return found;
}

void op_add_call_frames(struct op_draft *draft)
{
	add_section(draft, find_eh_frame(draft->binary), true);
	add_section(draft, op_elf_section(draft->binary, ".debug_frame"), false);
	add_section(draft, op_elf_section(draft->binary, ".zdebug_frame"), false);
}
