/* Reads /dev/oprofile/buffer in ways that opd does not, and checks the stream against `stats`.
 *   reader odd    with reads of every awkward size, after poll
 *   reader late   not at all, until samples have been dropped */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "module/abi.h"

#define EXPECT(condition)                                            \
	do {                                                         \
		if (!(condition))                                    \
			err(1, "line %d: %s", __LINE__, #condition); \
	} while (0)

static _Alignas(8) char stream[1 << 24];
static size_t stream_size;

static void put(const char *file, const char *digit)
{
	int fd = open(file, O_WRONLY);

	EXPECT(fd >= 0 && write(fd, digit, 1) == 1);
	close(fd);
}

static unsigned long total_of(const char *statistic)
{
	unsigned long total = 0;

	for (long cpu = 0; cpu < sysconf(_SC_NPROCESSORS_ONLN); cpu++) {
		char path[64], text[32] = "";

		snprintf(path, sizeof(path), "stats/cpu%ld/%s", cpu, statistic);

		int fd = open(path, O_RDONLY);

		EXPECT(fd >= 0 && read(fd, text, sizeof(text) - 1) > 0);
		close(fd);
		total += strtoul(text, NULL, 10);
	}
	return total;
}

static void read_oddly(int buffer)
{
	static const size_t sizes[] = { 1, 3, 7, 8, 23, 25, 4095, 4097, 100003 };
	static const char read_only[] = "no room here";
	static size_t turn;
	struct pollfd ready = { .fd = buffer, .events = POLLIN };

	put("dump", "1");
	EXPECT(poll(&ready, 1, 0) == 1);
	EXPECT(read(buffer, stream, 0) == 0);
	EXPECT(read(buffer, (char *)read_only, 1) < 0 && errno == EFAULT);
	for (;;) {
		size_t size = sizes[turn++ % (sizeof(sizes) / sizeof(*sizes))];

		EXPECT(stream_size + size <= sizeof(stream));

		ssize_t got = read(buffer, stream + stream_size, size);

		if (got < 0 && errno == EAGAIN)
			return;
		EXPECT(got > 0 && (size_t)got <= size);
		stream_size += (size_t)got;
	}
}

/* Every sample that the module received is in the stream, or in a loss record. */
static void check_stream(bool expect_loss)
{
	unsigned long samples = 0, lost = 0;
	const struct opkit_header *header = (void *)stream;
	size_t at = 0;

	EXPECT(header->kind == OPKIT_HELLO);
	for (; at < stream_size; at += header->size) {
		header = (void *)(stream + at);
		EXPECT(header->size >= sizeof(*header) && header->size % 8 == 0);
		samples += header->kind == OPKIT_SAMPLE;
		if (header->kind == OPKIT_LOSS)
			lost += ((const struct opkit_loss *)header)->samples;
	}
	printf("%lu samples, %lu lost\n", samples, lost);
	EXPECT(at == stream_size && header->kind == OPKIT_MARK);
	EXPECT(samples > 0 && (lost > 0) == expect_loss);
	EXPECT(lost == total_of("sample_lost_overflow"));
	EXPECT(samples + lost == total_of("sample_received"));
}

int main(int argc, char **argv)
{
	bool late = argc > 1 && !strcmp(argv[1], "late");

	alarm(120);
	EXPECT(!chdir(OPROFILEFS_MOUNT));

	int buffer = open("buffer", O_RDONLY | O_NONBLOCK);

	EXPECT(buffer >= 0);
	EXPECT(open("buffer", O_RDONLY) < 0 && errno == EBUSY);
	EXPECT(lseek(buffer, 8, SEEK_SET) < 0 && errno == ESPIPE);
	put("enable", "1");
	while (total_of(late ? "sample_lost_overflow" : "sample_received") < 300)
		if (!late)
			read_oddly(buffer);
	put("enable", "0");
	/* What waited in the rings follows what filled the event buffer. */
	for (int pass = 0; pass < 4; pass++)
		read_oddly(buffer);
	check_stream(late);
	return 0;
}
