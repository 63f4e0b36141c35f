/* Reads perf maps and jitdumps, and settles which names each address has had. */
#include "daemon/images/jit_code.h"

#include <ctype.h>

#include "libop/bytes.h"
#include "libop/text.h"

#define MAX_FUNCTIONS 1000000
#define MAX_NAME_BYTES ((size_t)48 << 20)
#define MAX_NAME 4096
#define MAX_FUNCTION_SIZE ((uint64_t)1 << 32)

#define MAX_SHOWN 4
#define MAX_OVERLAPPING 256
#define SEPARATOR " | "
#define MORE "..."
#define REUSED " [address reused]"

#define DUMP_MAGIC 0x4a695444
#define DUMP_HEADER_SIZE 40
#define DUMP_RECORD_HEAD 16

enum { DUMP_CODE_LOAD, DUMP_CODE_MOVE };

void op_jit_code_init(struct op_jit_code *code)
{
	*code = (struct op_jit_code){ 0 };
	op_strings_init(&code->names);
}

void op_jit_code_free(struct op_jit_code *code)
{
	free(code->functions.at);
	op_strings_free(&code->names);
}

static bool is_full(const struct op_jit_code *code)
{
	return code->functions.count >= MAX_FUNCTIONS || code->names.text_bytes >= MAX_NAME_BYTES;
}

static op_id add(struct op_jit_code *code, uint64_t start, uint64_t size, const char *name)
{
	op_id id;

	if (!size || size > MAX_FUNCTION_SIZE || start + size < start || !name[0])
		return 0;
	id = op_strings_add(&code->names, name);
	*OP_PUSH(&code->functions) = (struct op_jit_function){ start, size, id };
	return id;
}

static bool take_hex(char **at, uint64_t *value)
{
	*at += strspn(*at, " \t");
	if (!isxdigit((unsigned char)**at))
		return false;
	*value = strtoull(*at, at, 16);
	return **at == ' ' || **at == '\t';
}

/* Cuts a long line short. False at the end, and for a line that is still being written. */
static bool read_line(FILE *file, char *line, size_t size)
{
	size_t length = 0;
	int byte;

	while ((byte = getc_unlocked(file)) != EOF && byte != '\n')
		if (length < size - 1)
			line[length++] = (char)byte;
	line[length] = '\0';
	return byte != EOF;
}

bool op_jit_read_perf_map(struct op_jit_code *code, FILE *file)
{
	char line[MAX_NAME];

	while (!is_full(code) && read_line(file, line, sizeof(line))) {
		uint64_t start, size;
		char *at = line;

		if (take_hex(&at, &start) && take_hex(&at, &size))
			add(code, start, size, op_trim(at));
	}
	return !is_full(code);
}

struct loaded {
	uint64_t index;
	op_id name;
};

static void read_load(struct op_jit_code *code, struct op_cursor record, struct op_table *loaded)
{
	uint64_t start, size, index;
	OP_AUTO_FREE char *name = NULL;

	op_take_bytes(&record, 16); /* pid, tid and vma */
	start = op_take_u64(&record);
	size = op_take_u64(&record);
	index = op_take_u64(&record);
	if (record.bad)
		return;
	name = op_strndup((const char *)record.at, strnlen((const char *)record.at, record.left));
	if (add(code, start, size, name))
		((struct loaded *)op_table_get(loaded, &index))->name =
			op_strings_find(&code->names, name);
}

static void read_move(struct op_jit_code *code, struct op_cursor record, struct op_table *loaded)
{
	const struct loaded *moved;
	uint64_t start, size, index;

	op_take_bytes(&record, 24); /* pid, tid, vma and the old address */
	start = op_take_u64(&record);
	size = op_take_u64(&record);
	index = op_take_u64(&record);
	moved = op_table_row(loaded, op_table_find(loaded, &index));
	if (!record.bad)
		add(code, start, size, op_strings_text(&code->names, moved->name));
}

static struct op_cursor read_bytes(FILE *file, void *bytes, size_t size)
{
	struct op_cursor cursor = op_cursor_over(bytes, fread_unlocked(bytes, 1, size, file));

	cursor.bad = cursor.left < size;
	return cursor;
}

static bool read_record(struct op_jit_code *code, FILE *file, struct op_table *loaded)
{
	unsigned char bytes[MAX_NAME];
	struct op_cursor record = read_bytes(file, bytes, DUMP_RECORD_HEAD);
	uint32_t type = op_take_u32(&record), size = op_take_u32(&record);

	if (size < DUMP_RECORD_HEAD)
		return false;
	size -= DUMP_RECORD_HEAD;
	record = read_bytes(file, bytes, OP_MIN(size, sizeof(bytes)));
	if (type == DUMP_CODE_LOAD)
		read_load(code, record, loaded);
	else if (type == DUMP_CODE_MOVE)
		read_move(code, record, loaded);
	return !record.bad &&
	       (size <= sizeof(bytes) || !fseeko(file, (off_t)(size - sizeof(bytes)), SEEK_CUR));
}

bool op_jit_read_dump(struct op_jit_code *code, FILE *file)
{
	unsigned char bytes[DUMP_HEADER_SIZE];
	struct op_cursor header = read_bytes(file, bytes, sizeof(bytes));
	uint32_t magic = op_take_u32(&header), size;
	struct op_table loaded;

	op_take_u32(&header);
	size = op_take_u32(&header);
	if (magic != DUMP_MAGIC || size < sizeof(bytes) || fseeko(file, size, SEEK_SET))
		return true;
	op_table_init(&loaded, sizeof(struct loaded), sizeof(uint64_t));
	while (!is_full(code) && read_record(code, file, &loaded))
		;
	op_table_free(&loaded);
	return !is_full(code);
}

bool op_jit_read_list(struct op_jit_code *code, const struct op_symbol_list *list)
{
	for (size_t i = 0; i < list->count && !is_full(code); i++) {
		const struct op_listed_symbol *symbol = &list->at[i];
		OP_AUTO_FREE char *names = op_strdup(symbol->name);
		char *name = names, *next;

		if (op_ends_with(names, REUSED)) {
			names[strlen(names) - strlen(REUSED)] = '\0';
			for (; (next = strstr(name, SEPARATOR)); name = next + strlen(SEPARATOR)) {
				*next = '\0';
				add(code, symbol->offset.v, symbol->size, name);
			}
		}
		add(code, symbol->offset.v, symbol->size, name);
	}
	return !is_full(code);
}

/* The names that cover one address, each with where it ends. */
struct cover {
	struct held {
		const char *name;
		uint64_t start, end;
	} at[MAX_OVERLAPPING];
	size_t count;
};

/* Keeps the names in order, so that the same names always give the same text. */
static void cover_add(struct cover *cover, struct held fresh)
{
	size_t at = 0;

	if (cover->count >= MAX_OVERLAPPING - 1)
		fresh.name = MORE;
	for (size_t i = 0; i < cover->count; i++) {
		int order = strcmp(cover->at[i].name, fresh.name);

		if (!order) {
			cover->at[i].end = OP_MAX(cover->at[i].end, fresh.end);
			return;
		}
		at += order < 0;
	}
	memmove(&cover->at[at + 1], &cover->at[at], (cover->count++ - at) * sizeof(fresh));
	cover->at[at] = fresh;
}

static void cover_drop_ended(struct cover *cover, uint64_t address)
{
	size_t kept = 0;

	for (size_t i = 0; i < cover->count; i++)
		if (cover->at[i].end > address)
			cover->at[kept++] = cover->at[i];
	cover->count = kept;
}

static void write_cover(const struct cover *cover, uint64_t from, uint64_t to,
			struct op_symbol_writer *list)
{
	struct op_listed_symbol symbol = { { from }, { cover->at[0].start }, to - from, NULL };
	OP_AUTO_BUFFER struct op_buffer names = { 0 };
	size_t shown = 0;

	symbol.name = cover->at[0].name;
	if (cover->count > 1) {
		for (size_t i = 0; i < cover->count && shown < MAX_SHOWN; i++)
			if (strcmp(cover->at[i].name, MORE) != 0)
				op_put_format(&names, "%s%s", shown++ ? SEPARATOR : "",
					      cover->at[i].name);
		op_put_format(&names, "%s" REUSED, shown < cover->count ? SEPARATOR MORE : "");
		symbol.name = op_buffer_text(&names);
		symbol.address.v = from;
	}
	op_symbol_writer_add(list, &symbol);
}

static int by_start(const void *left, const void *right)
{
	const struct op_jit_function *a = left, *b = right;

	return (a->start > b->start) - (a->start < b->start);
}

void op_jit_list(struct op_jit_code *code, struct op_symbol_writer *list)
{
	const struct op_jit_function *functions = code->functions.at;
	size_t next = 0, count = code->functions.count;
	struct cover cover = { .count = 0 };
	uint64_t from = 0;

	if (count)
		qsort(code->functions.at, count, sizeof(*functions), by_start);
	while (next < count || cover.count) {
		uint64_t to = next < count ? functions[next].start : UINT64_MAX;

		for (size_t i = 0; i < cover.count; i++)
			to = OP_MIN(to, cover.at[i].end);
		if (cover.count)
			write_cover(&cover, from, to, list);
		from = to;
		cover_drop_ended(&cover, from);
		for (; next < count && functions[next].start == from; next++)
			cover_add(&cover, (struct held){ op_strings_text(&code->names,
									 functions[next].name),
							 from, from + functions[next].size });
	}
}
