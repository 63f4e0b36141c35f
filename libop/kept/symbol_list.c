/* Writes and reads symbol lists. */
#include "libop/kept/symbol_list.h"

#include <errno.h>
#include <xxhash.h>
#include <zstd.h>

#include "libop/file.h"

#define MAGIC "OPKITSYM"
#define MAGIC_SIZE 8
#define VERSION_WRITTEN 1
#define CHUNK ((size_t)64 * 1024)
#define WINDOW_LOG 17
#define MAX_LIST_BYTES ((size_t)1 << 30)

struct op_symbol_writer {
	ZSTD_CCtx *compressor; /* NULL once the list has ended */
	struct op_buffer pending, file;
	uint64_t last_offset;
	struct op_identity identity; /* of the plain bytes, so that no zstd release changes it */
};

static uint64_t zigzag(uint64_t difference)
{
	return difference << 1 ^ -(difference >> 63);
}

static uint64_t unzigzag(uint64_t code)
{
	return code >> 1 ^ -(code & 1);
}

struct op_symbol_writer *op_symbol_writer_create(void)
{
	struct op_symbol_writer *writer = op_alloc(1, sizeof(*writer));

	writer->compressor = ZSTD_createCCtx();
	if (!writer->compressor)
		abort();
	ZSTD_CCtx_setParameter(writer->compressor, ZSTD_c_compressionLevel, 1);
	ZSTD_CCtx_setParameter(writer->compressor, ZSTD_c_windowLog, WINDOW_LOG);
	op_put(&writer->file, MAGIC, MAGIC_SIZE);
	op_put_u32(&writer->file, VERSION_WRITTEN);
	op_put_u32(&writer->file, 0);
	return writer;
}

static void compress_pending(struct op_symbol_writer *writer, ZSTD_EndDirective directive)
{
	ZSTD_inBuffer in = { writer->pending.bytes, writer->pending.size, 0 };
	struct op_identity chain[2] = { writer->identity, op_identity_of_bytes(in.src, in.size) };
	size_t unflushed;

	writer->identity = op_identity_of_bytes(chain, sizeof(chain));
	do {
		unsigned char piece[8192];
		ZSTD_outBuffer out = { piece, sizeof(piece), 0 };

		unflushed = ZSTD_compressStream2(writer->compressor, &out, &in, directive);
		if (ZSTD_isError(unflushed))
			abort(); /* only for want of memory */
		op_put(&writer->file, piece, out.pos);
	} while (in.pos < in.size || (directive == ZSTD_e_end && unflushed));
	writer->pending.size = 0;
}

void op_symbol_writer_add(struct op_symbol_writer *writer, const struct op_listed_symbol *symbol)
{
	op_put_varint(&writer->pending, zigzag(symbol->offset.v - writer->last_offset));
	op_put_varint(&writer->pending, zigzag(symbol->address.v - symbol->offset.v));
	op_put_varint(&writer->pending, symbol->size);
	op_put_string(&writer->pending, symbol->name);
	writer->last_offset = symbol->offset.v;
	if (writer->pending.size >= CHUNK)
		compress_pending(writer, ZSTD_e_continue);
}

struct op_identity op_symbol_writer_finish(struct op_symbol_writer *writer)
{
	if (writer->compressor) {
		compress_pending(writer, ZSTD_e_end);
		ZSTD_freeCCtx(writer->compressor);
		writer->compressor = NULL;
		op_put_u64(&writer->file, XXH3_64bits(writer->file.bytes, writer->file.size));
	}
	return writer->identity;
}

const void *op_symbol_writer_bytes(struct op_symbol_writer *writer, size_t *size)
{
	op_symbol_writer_finish(writer);
	*size = writer->file.size;
	return writer->file.bytes;
}

bool op_symbol_writer_publish(struct op_symbol_writer *writer, int folder,
			      const struct op_identity *identity)
{
	OP_AUTO_KEPT_DRAFT struct op_kept_draft draft = { .fd = -1 };

	op_symbol_writer_finish(writer);
	return op_kept_draft_begin(&draft, folder) &&
	       op_write_all(draft.fd, writer->file.bytes, writer->file.size) &&
	       op_kept_draft_publish(&draft, op_kept_name(identity, OP_KEPT_SYMBOLS).text);
}

void op_symbol_writer_destroy(struct op_symbol_writer *writer)
{
	if (!writer)
		return;
	ZSTD_freeCCtx(writer->compressor);
	op_buffer_free(&writer->pending);
	op_buffer_free(&writer->file);
	free(writer);
}

static bool decompress(struct op_cursor frame, struct op_buffer *plain)
{
	ZSTD_DCtx *decompressor = ZSTD_createDCtx();
	ZSTD_inBuffer in = { frame.at, frame.left, 0 };
	size_t wanted = 1;

	while (decompressor && wanted && !ZSTD_isError(wanted) && plain->size < MAX_LIST_BYTES) {
		ZSTD_outBuffer out = { op_put_space(plain, CHUNK), CHUNK, 0 };

		wanted = ZSTD_decompressStream(decompressor, &out, &in);
		plain->size -= CHUNK - out.pos;
		if (in.pos == in.size && out.pos < CHUNK)
			break;
	}
	ZSTD_freeDCtx(decompressor);
	return wanted == 0;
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

static bool decode(struct op_cursor plain, struct op_symbol_list *list)
{
	uint64_t offset = 0;
	bool sorted = true;

	while (plain.left && !plain.bad) {
		struct op_listed_symbol symbol = {
			.offset.v = offset + unzigzag(op_take_varint(&plain)),
		};

		symbol.address.v = symbol.offset.v + unzigzag(op_take_varint(&plain));
		symbol.size = op_take_varint(&plain);
		symbol.name = op_take_string(&plain);
		sorted = sorted && symbol.offset.v >= offset;
		offset = symbol.offset.v;
		if (symbol.size)
			*OP_PUSH(list) = symbol;
	}
	if (list->count) {
		if (!sorted)
			qsort(list->at, list->count, sizeof(*list->at), by_offset);
		remove_overlaps(list);
	}
	return !plain.bad;
}

static bool damaged(const char *name, struct op_err *err)
{
	return op_fail(err, 0, "delete it, and it is kept anew when its code is next sampled",
		       "the symbol list %s is damaged", name);
}

bool op_symbol_list_read(int fd, const char *name, struct op_symbol_list *list, struct op_err *err)
{
	OP_AUTO_BUFFER struct op_buffer file = { 0 };
	struct op_buffer plain = { 0 };
	struct op_cursor whole, body;
	const void *magic;
	uint32_t version;
	bool sound;

	*list = (struct op_symbol_list){ 0 };
	if (!op_read_all(fd, MAX_LIST_BYTES, &file))
		return op_fail(err, errno, "check the session directory's disk",
			       "cannot read the symbol list %s", name);
	whole = op_cursor_over(file.bytes, file.size);
	body = op_take_cursor(&whole, file.size - sizeof(uint64_t));
	magic = op_take_bytes(&body, MAGIC_SIZE);
	version = op_take_u32(&body);
	op_take_u32(&body);
	if (body.bad || memcmp(magic, MAGIC, MAGIC_SIZE) != 0 ||
	    op_take_u64(&whole) != XXH3_64bits(file.bytes, file.size - sizeof(uint64_t)))
		return damaged(name, err);
	if (version != VERSION_WRITTEN)
		return op_fail(err, 0, "read it with a newer opkit",
			       "the symbol list %s has format version %u", name, version);
	sound = decompress(body, &plain) && decode(op_cursor_over(plain.bytes, plain.size), list);
	list->names = plain.bytes;
	if (!sound)
		op_symbol_list_free(list);
	return sound || damaged(name, err);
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
