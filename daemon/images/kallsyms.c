/* Reads /proc/kallsyms, which gives addresses and no sizes. */
#include "daemon/images/kallsyms.h"

#include <string.h>

#include "libop/memory.h"
#include "libop/text.h"

#define MAX_LINE 1024

struct line {
	uint64_t address;
	bool is_code;
	const char *name, *owner; /* the owner is "" in the kernel proper */
	size_t name_length;
};

/* Lines are parsed where they were read. stdio would ask /proc for a kilobyte at a time. */
struct reader {
	FILE *file;
	size_t at, size;
	char bytes[16 * MAX_LINE];
};

/* Without its newline; NULL at the end. */
static char *next_text(struct reader *reader, size_t *length)
{
	char *text = reader->bytes + reader->at;
	size_t left = reader->size - reader->at;
	char *end = memchr(text, '\n', left);

	if (!end) {
		text = memmove(reader->bytes, text, left);
		reader->size =
			left + fread(text + left, 1, sizeof(reader->bytes) - left, reader->file);
		reader->at = 0;
		end = memchr(text, '\n', reader->size);
	}
	if (!end)
		return NULL;
	*end = '\0';
	*length = (size_t)(end - text);
	reader->at += *length + 1;
	return text;
}

/* Several times as fast as strtoull, which counts over a hundred thousand lines. */
static char *take_address(char *text, uint64_t *address)
{
	static const uint8_t one_more[256] = {
		['0'] = 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, ['a'] = 11, 12, 13, 14, 15, 16,
	};
	uint64_t value = 0;

	for (unsigned digit; (digit = one_more[(unsigned char)*text]); text++)
		value = value << 4 | (digit - 1);
	*address = value;
	return text;
}

/* "ADDRESS TYPE NAME", then perhaps a tab and "[OWNER]". */
static bool read_line(struct reader *reader, struct line *line)
{
	size_t length;

	for (char *text; (text = next_text(reader, &length));) {
		char *at = take_address(text, &line->address), *end = text + length;

		if (length >= MAX_LINE || at[0] != ' ' || !at[1] || at[2] != ' ')
			continue;
		line->name = at + 3;
		/* On arm64, $x and $d only mark where code and data start. */
		line->is_code = (at[1] == 't' || at[1] == 'T' || at[1] == 'w' || at[1] == 'W') &&
				line->name[0] != '$';
		line->owner = "";

		char *tab = end[-1] == ']' ? strstr(line->name, "\t[") : NULL;

		if (tab) {
			line->owner = tab + 2;
			*tab = end[-1] = '\0';
			end = tab;
		}
		line->name_length = (size_t)(end - line->name);
		return true;
	}
	return false;
}

uint64_t op_kallsyms_start(FILE *kallsyms)
{
	uint64_t stext = 0;
	struct reader reader = { .file = kallsyms };
	struct line line;

	/* Some kernels list only _stext, which never lies before _text. */
	while (read_line(&reader, &line) && (!stext || line.address == stext)) {
		if (!strcmp(line.name, "_text"))
			return line.address;
		if (!strcmp(line.name, "_stext")) {
			if (!line.address)
				break;
			stext = line.address;
		}
	}
	return stext;
}

/* A label that the linker put at the edge of a section. */
static bool is_marker(const char *name)
{
	static const char *const names[] = { "_text", "_stext", "_etext", "_sinittext",
					     "_einittext" };

	if (name[0] != '_')
		return false;
	if (name[1] == '_')
		return op_ends_with(name, "_text_start") || op_ends_with(name, "_text_end") ||
		       op_ends_with(name, "_thunk_start") || op_ends_with(name, "_thunk_end");
	for (size_t i = 0; i < OP_LENGTH(names); i++)
		if (!strcmp(name, names[i]))
			return true;
	return false;
}

static void add(struct op_symbol_writer *list, uint64_t offset, uint64_t size, const char *name)
{
	struct op_listed_symbol symbol = { { offset }, { offset }, size, name };

	op_symbol_writer_add(list, &symbol);
}

uint64_t op_kallsyms_list_kernel(FILE *kallsyms, uint64_t start, struct op_symbol_writer *list)
{
	char name[MAX_LINE] = "";
	uint64_t at = start, end = start;
	struct reader reader = { .file = kallsyms };
	struct line line;

	while (read_line(&reader, &line) && !line.owner[0]) {
		if (line.address < at || line.name[0] == '$')
			continue;
		if (line.address > at) {
			if (name[0])
				add(list, at - start, line.address - at, name);
			at = line.address;
			name[0] = '\0';
		}
		if (!line.is_code)
			continue;
		end = at;
		/* Of several names for one address, perf shows the last, and so do we. */
		if (!is_marker(line.name))
			memcpy(name, line.name, line.name_length + 1);
		/* What follows is data, and code that is freed at boot: up to half of the file. */
		else if (!strcmp(line.name, "_etext"))
			break;
	}
	return end - start;
}

void op_kallsyms_each_loaded(FILE *kallsyms, op_function_visitor *visit, void *self)
{
	struct reader reader = { .file = kallsyms };
	struct line line;

	while (read_line(&reader, &line))
		if (line.is_code && line.owner[0])
			visit(self, line.owner, line.address, line.name);
}
