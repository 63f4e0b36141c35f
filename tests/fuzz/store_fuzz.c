/* Any bytes as a journal or a packed span, read, trimmed and thinned. Checksums are put right
 * first, or no input would get past them. */
#include <fcntl.h>
#include <unistd.h>
#include <xxhash.h>

#include "libop/clock.h"
#include "libop/store/envelope.h"
#include "libop/store/listing.h"
#include "libop/store/reader.h"
#include "libop/store/thin.h"

#define WRITER "host.000000000000000000000000"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static char session[] = "/tmp/opkit-fuzz.XXXXXX";
static int folder = -1;

static void clean_up(void)
{
	op_remove_tree(AT_FDCWD, session);
}

static void mend_checksums(unsigned char *bytes, size_t size)
{
	for (size_t at = 0; at + OP_ENVELOPE_HEADER <= size; at++) {
		uint64_t length = op_envelope_size(bytes + at, NULL);

		if (!length || length > size - at)
			continue;

		uint64_t sum = htole64(
			XXH3_64bits(bytes + at + OP_ENVELOPE_HEADER, length - OP_ENVELOPE_HEADER));

		memcpy(bytes + at + OP_ENVELOPE_HEADER - sizeof(sum), &sum, sizeof(sum));
		at += length - 1;
	}
}

/* Thinning follows every id of a piece. */
static bool use_piece(void *context, const struct op_profile *piece, struct op_err *err)
{
	(void)err;
	op_profile_destroy(op_thin(piece, 2, "thinned", context));
	return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const char *name = size && data[0] == '0' ? WRITER "/1-1.0.0-4000000000.ticks.tar"
						  : WRITER "/" OP_JOURNAL_FILE;
	OP_AUTO_BUFFER struct op_buffer bytes = { 0 };
	OP_AUTO_NOTES struct op_notes notes = { 0 };
	struct op_query query = { .session_dir = session, .session = session };
	uint64_t random = 0;
	struct op_err err;

	if (folder < 0 && (!mkdtemp(session) || (folder = open(session, O_RDONLY)) < 0 ||
			   mkdirat(folder, WRITER, 0700) || atexit(clean_up)))
		abort();
	op_put(&bytes, data, size);
	mend_checksums(bytes.bytes, size);

	OP_AUTO_CLOSE int fd = openat(folder, name, O_WRONLY | O_CREAT, 0600);

	if (!op_write_all(fd, bytes.bytes, size))
		abort();
	op_store_read(&query, use_piece, &random, &notes, &err);
	query.since = INT64_C(1767225615) * OP_SECOND;
	query.without_counts = size % 2;
	op_store_read(&query, use_piece, &random, &notes, &err);
	unlinkat(folder, name, 0);
	return 0;
}
