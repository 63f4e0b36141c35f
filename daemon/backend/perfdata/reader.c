/* Splits a perf.data file into records. */
#include "daemon/backend/perfdata/reader.h"

#include "libop/memory.h"

#define HEADER_SIZE 8
#define CHUNK ((size_t)128 * 1024)

struct op_perfdata_reader *op_perfdata_reader_create(FILE *file, uint64_t start, uint64_t end)
{
	struct op_perfdata_reader *reader = op_alloc(1, sizeof(*reader));

	reader->file = file;
	reader->at = start;
	reader->end = end;
	reader->broken = start > end || fseeko(file, (off_t)start, SEEK_SET);
	return reader;
}

void op_perfdata_reader_destroy(struct op_perfdata_reader *reader)
{
	if (!reader)
		return;
	ZSTD_freeDCtx(reader->decompressor);
	op_buffer_free(&reader->plain);
	free(reader);
}

static uint16_t size_of(struct op_cursor header)
{
	op_take_bytes(&header, HEADER_SIZE - sizeof(uint16_t));
	return op_take_u16(&header);
}

bool op_perfdata_take(struct op_cursor *bytes, struct op_perfdata_record *record)
{
	uint16_t size = size_of(*bytes);

	if (size < HEADER_SIZE || size > bytes->left)
		return false;
	record->whole = record->body = op_take_cursor(bytes, size);
	record->type = op_take_u32(&record->body);
	record->misc = op_take_u16(&record->body);
	op_take_u16(&record->body);
	return true;
}

static bool read_bytes(struct op_perfdata_reader *reader, size_t at, size_t size)
{
	if (size > reader->end - reader->at ||
	    fread_unlocked(reader->record + at, 1, size, reader->file) != size)
		return false;
	reader->at += size;
	return true;
}

/* Two records are followed by data that their own size leaves out. */
static bool skip_payload(struct op_perfdata_reader *reader, struct op_perfdata_record record)
{
	uint64_t size;

	if (record.type == OP_PERFDATA_TRACING_DATA)
		size = ((uint64_t)op_take_u32(&record.body) + 7) / 8 * 8;
	else if (record.type == OP_PERFDATA_AUXTRACE)
		size = op_take_u64(&record.body);
	else
		return true;
	if (size > reader->end - reader->at)
		return false;
	reader->at += size;
	return fseeko(reader->file, (off_t)reader->at, SEEK_SET) == 0;
}

static bool read_record(struct op_perfdata_reader *reader, struct op_perfdata_record *record)
{
	struct op_cursor bytes = op_cursor_over(reader->record, HEADER_SIZE);

	if (!read_bytes(reader, 0, HEADER_SIZE))
		return false;
	bytes.left = size_of(bytes);
	return bytes.left >= HEADER_SIZE &&
	       read_bytes(reader, HEADER_SIZE, bytes.left - HEADER_SIZE) &&
	       op_perfdata_take(&bytes, record) && skip_payload(reader, *record);
}

/* All compressed records are one stream, and a record inside may span two of them. */
static bool decompress_more(struct op_perfdata_reader *reader)
{
	struct op_buffer *plain = &reader->plain;
	ZSTD_outBuffer out;
	size_t result;

	if (!reader->decompressor)
		reader->decompressor = ZSTD_createDCtx();
	plain->size -= reader->plain_used;
	if (plain->size)
		memmove(plain->bytes, plain->bytes + reader->plain_used, plain->size);
	reader->plain_used = 0;
	if (!reader->decompressor || plain->size > UINT16_MAX)
		return false;
	out = (ZSTD_outBuffer){ op_put_space(plain, CHUNK), CHUNK, 0 };
	result = ZSTD_decompressStream(reader->decompressor, &out, &reader->packed);
	plain->size -= CHUNK - out.pos;
	reader->may_hold_more = out.pos == CHUNK;
	return !ZSTD_isError(result);
}

static bool take_plain(struct op_perfdata_reader *reader, struct op_perfdata_record *record)
{
	struct op_cursor bytes = op_cursor_over(reader->plain.bytes, reader->plain.size);

	op_take_bytes(&bytes, reader->plain_used);
	if (!op_perfdata_take(&bytes, record))
		return false;
	reader->plain_used += record->whole.left;
	return true;
}

static bool start_unpacking(struct op_perfdata_reader *reader, struct op_perfdata_record record)
{
	if (record.type == OP_PERFDATA_COMPRESSED2) {
		uint64_t size = op_take_u64(&record.body);

		record.body.left = OP_MIN(record.body.left, size);
	} else if (record.type != OP_PERFDATA_COMPRESSED) {
		return false;
	}
	reader->packed = (ZSTD_inBuffer){ record.body.at, record.body.left, 0 };
	return true;
}

bool op_perfdata_next(struct op_perfdata_reader *reader, struct op_perfdata_record *record)
{
	while (!reader->broken) {
		if (take_plain(reader, record))
			return true;
		if (reader->packed.pos < reader->packed.size || reader->may_hold_more) {
			reader->broken = !decompress_more(reader);
		} else if (reader->at == reader->end) {
			reader->broken = reader->plain_used < reader->plain.size;
			return false;
		} else if (!read_record(reader, record)) {
			reader->broken = true;
		} else if (!start_unpacking(reader, *record)) {
			return true;
		}
	}
	return false;
}
