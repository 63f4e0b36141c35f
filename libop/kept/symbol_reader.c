/* Reads symbol lists. A kernel's has over 100,000 symbols, of which a report wants a few hundred,
 * so they are sifted as they are decompressed. */
#include <errno.h>
#include <xxhash.h>
#include <zstd.h>

#include "libop/file.h"
#include "libop/kept/symbol_list.h"

#define CHUNK ((size_t)32 * 1024)
#define MAX_LIST_BYTES ((size_t)1 << 30)
#define MAX_SYMBOLS (1 << 23)
#define MAX_SYMBOL_BYTES (16 << 20)

struct sieve {
	struct op_symbol_list *list;
	struct op_buffer names; /* of the symbols in `list`, one after another */
	struct op_wanted_offsets wanted;
	uint64_t offset;     /* of the last symbol decoded */
	uint64_t last_start; /* of the last that has a size */
	size_t decoded;
	bool begun, unsorted;
};

/* Of a sorted list, in which the first symbol at an offset counts, and ends those before it. */
static bool passes(struct sieve *sieve, const struct op_listed_symbol *symbol)
{
	struct op_wanted_offsets *wanted = &sieve->wanted;
	struct op_symbol_list *list = sieve->list;

	if (sieve->begun && symbol->offset.v <= sieve->last_start)
		return false;
	if (list->count) {
		struct op_listed_symbol *last = &list->at[list->count - 1];

		last->size = OP_MIN(last->size, symbol->offset.v - last->offset.v);
	}
	for (; wanted->count && wanted->at->v < symbol->offset.v; wanted->count--)
		wanted->at++;
	return wanted->count && wanted->at->v - symbol->offset.v < symbol->size;
}

/* Gives the number of bytes that were whole symbols. */
static size_t sift(struct sieve *sieve, struct op_cursor plain)
{
	for (size_t used = 0, size = plain.left;; used = size - plain.left) {
		struct op_listed_symbol symbol;

		symbol.offset.v = sieve->offset + op_unzigzag(op_take_varint(&plain));
		symbol.address.v = symbol.offset.v + op_unzigzag(op_take_varint(&plain));
		symbol.size = op_take_varint(&plain);
		symbol.name = op_take_string(&plain);
		if (plain.bad)
			return used;
		sieve->offset = symbol.offset.v;
		sieve->decoded++;
		if (!symbol.size)
			continue;
		if (!sieve->wanted.at || passes(sieve, &symbol)) {
			*OP_PUSH(sieve->list) = symbol;
			op_put_string(&sieve->names, symbol.name);
		}
		sieve->unsorted |= symbol.offset.v < sieve->last_start;
		sieve->last_start = symbol.offset.v;
		sieve->begun = true;
	}
}

static bool decompress(struct op_cursor frame, struct sieve *sieve)
{
	OP_AUTO_BUFFER struct op_buffer plain = { 0 };
	ZSTD_DCtx *decompressor = ZSTD_createDCtx();
	ZSTD_inBuffer in = { frame.at, frame.left, 0 };
	size_t more = 1;

	for (size_t total = 0; decompressor && more && total < MAX_LIST_BYTES;) {
		/* Doubling keeps a symbol that never ends from being searched again and again. */
		size_t room = CHUNK + plain.size;
		ZSTD_outBuffer out = { op_put_space(&plain, room), room, 0 };

		more = ZSTD_decompressStream(decompressor, &out, &in);
		plain.size -= room - out.pos;
		total += out.pos;

		size_t used = sift(sieve, op_cursor_over(plain.bytes, plain.size));

		plain.size -= used;
		memmove(plain.bytes, plain.bytes + used, plain.size);
		if (sieve->decoded > MAX_SYMBOLS || plain.size > MAX_SYMBOL_BYTES)
			break;
		if (ZSTD_isError(more) || (in.pos == in.size && out.pos < room))
			break;
	}
	ZSTD_freeDCtx(decompressor);
	return !more && !plain.size && sieve->decoded <= MAX_SYMBOLS;
}

static int by_offset(const void *left, const void *right)
{
	const struct op_listed_symbol *a = left, *b = right;

	if (a->offset.v != b->offset.v)
		return a->offset.v < b->offset.v ? -1 : 1;
	/* Names lie in the order that they were added. */
	return (a->name > b->name) - (a->name < b->name);
}

static void remove_overlaps(struct op_symbol_list *list)
{
	size_t kept = 1;

	for (size_t i = 1; i < list->count; i++) {
		struct op_listed_symbol *last = &list->at[kept - 1];
		uint64_t distance = list->at[i].offset.v - last->offset.v;

		if (!distance)
			continue;
		last->size = OP_MIN(last->size, distance);
		list->at[kept++] = list->at[i];
	}
	list->count = kept;
}

static bool decode(struct op_cursor frame, struct op_wanted_offsets wanted,
		   struct op_symbol_list *list, bool *unsorted)
{
	struct sieve sieve = { .list = list, .wanted = wanted };
	bool sound = decompress(frame, &sieve);
	struct op_cursor names = op_cursor_over(sieve.names.bytes, sieve.names.size);

	list->names = sieve.names.bytes;
	for (size_t i = 0; i < list->count; i++)
		list->at[i].name = op_take_string(&names);
	*unsorted = sieve.unsorted;
	return sound;
}

static bool fill(struct op_cursor frame, struct op_wanted_offsets wanted,
		 struct op_symbol_list *list)
{
	bool unsorted, sound = decode(frame, wanted, list, &unsorted);

	if (sound && unsorted && wanted.at) {
		op_symbol_list_free(list);
		sound = decode(frame, OP_ALL_OFFSETS, list, &unsorted);
	}
	if (!sound)
		op_symbol_list_free(list);
	if (list->count && unsorted)
		qsort(list->at, list->count, sizeof(*list->at), by_offset);
	if (list->count)
		remove_overlaps(list);
	return sound;
}

static bool damaged(const char *name, struct op_err *err)
{
	return op_fail(err, 0, "delete it, and it is kept anew when its code is next sampled",
		       "the symbol list %s is damaged, or larger than any real one", name);
}

bool op_symbol_list_read_some(int fd, const char *name, struct op_wanted_offsets wanted,
			      struct op_symbol_list *list, struct op_err *err)
{
	OP_AUTO_BUFFER struct op_buffer file = { 0 };
	struct op_cursor whole, body;
	const void *magic;
	uint32_t version;

	*list = (struct op_symbol_list){ 0 };
	if (!op_read_all(fd, MAX_LIST_BYTES, &file))
		return op_fail(err, errno, "check the session directory's disk",
			       "cannot read the symbol list %s", name);
	whole = op_cursor_over(file.bytes, file.size);
	body = op_take_cursor(&whole, file.size - sizeof(uint64_t));
	magic = op_take_bytes(&body, strlen(OP_SYMBOL_LIST_MAGIC));
	version = op_take_u32(&body);
	op_take_u32(&body);
	if (body.bad || memcmp(magic, OP_SYMBOL_LIST_MAGIC, strlen(OP_SYMBOL_LIST_MAGIC)) != 0 ||
	    op_take_u64(&whole) != XXH3_64bits(file.bytes, file.size - sizeof(uint64_t)))
		return damaged(name, err);
	if (version != OP_SYMBOL_LIST_VERSION)
		return op_fail(err, 0, "read it with a newer opkit",
			       "the symbol list %s has format version %u", name, version);
	return fill(body, wanted, list) || damaged(name, err);
}

bool op_symbol_list_read(int fd, const char *name, struct op_symbol_list *list, struct op_err *err)
{
	return op_symbol_list_read_some(fd, name, OP_ALL_OFFSETS, list, err);
}

bool op_symbol_list_load(int folder, const struct op_identity *identity,
			 struct op_symbol_list *list, struct op_err *err)
{
	OP_AUTO_FREE char *name =
		op_format(OP_KEPT_FOLDER "/%s", op_kept_name(identity, OP_KEPT_SYMBOLS).text);
	OP_AUTO_CLOSE int fd = folder < 0 ? -1 : op_kept_open(folder, identity, OP_KEPT_SYMBOLS);

	*list = (struct op_symbol_list){ 0 };
	if (fd < 0)
		return op_fail(err, folder < 0 ? ENOENT : errno,
			       "check the session directory and its permissions",
			       "cannot open the symbol list %s", name);
	return op_symbol_list_read(fd, name, list, err);
}

const struct op_listed_symbol *op_symbol_list_find(const struct op_symbol_list *list,
						   struct op_fileoff offset)
{
	size_t low = 0, high = list->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (list->at[middle].offset.v <= offset.v)
			low = middle + 1;
		else
			high = middle;
	}
	if (!low || offset.v - list->at[low - 1].offset.v >= list->at[low - 1].size)
		return NULL;
	return &list->at[low - 1];
}

void op_symbol_list_free(struct op_symbol_list *list)
{
	free(list->at);
	free(list->names);
	*list = (struct op_symbol_list){ 0 };
}
