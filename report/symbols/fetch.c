/* Asks debuginfod for the files that are not here. */
#include "report/symbols/fetch.h"

#include <errno.h>
#include <string.h>
#if HAVE_DEBUGINFOD
#include <elfutils/debuginfod.h>
#endif

#include "libop/clock.h"
#include "libop/library.h"
#include "libop/text.h"

#define DOWNLOAD_SECONDS 60
#define LONGEST_BUILD_ID 128

#if HAVE_DEBUGINFOD
#define FUNCTIONS(X)                  \
	X(debuginfod_begin)           \
	X(debuginfod_end)             \
	X(debuginfod_find_debuginfo)  \
	X(debuginfod_find_executable) \
	X(debuginfod_get_user_data)   \
	X(debuginfod_set_progressfn)  \
	X(debuginfod_set_user_data)
OP_LIBRARY(OP_DEBUGINFOD_SONAME, FUNCTIONS)

static int on_progress(debuginfod_client *client, long done, long total)
{
	struct op_fetcher *fetcher = lib.debuginfod_get_user_data(client);

	op_progress_show(fetcher->progress, "Downloading %.12s from debuginfod: %s of %s",
			 fetcher->build_id, op_size_text((uint64_t)OP_MAX(done, 0)).text,
			 total > 0 ? op_size_text((uint64_t)total).text : "?");
	return op_monotonic_now() > fetcher->deadline;
}

static int64_t time_limit(void)
{
	const char *text = getenv("DEBUGINFOD_MAXTIME");
	uint64_t seconds;

	if (!text || !op_parse_number(text, &seconds))
		return DOWNLOAD_SECONDS * OP_SECOND;
	return seconds == 0 || seconds > OP_DAY / OP_SECOND ? OP_DAY : (int64_t)seconds * OP_SECOND;
}

static int ask_server(struct op_fetcher *fetcher, enum op_download what, const char *build_id)
{
	const unsigned char *text = (const unsigned char *)build_id;
	struct op_err err;

	if (!fetcher->client && !load_library("DEBUGINFOD_URLS", &err)) {
		op_note(fetcher->notes, "%s; %s", err.cause, err.remedy);
		fetcher->given_up = true;
		return -ENOENT;
	}
	if (!fetcher->client)
		fetcher->client = lib.debuginfod_begin();
	if (!fetcher->client)
		return -ENOMEM;
	fetcher->build_id = build_id;
	fetcher->deadline = op_monotonic_now() + time_limit();
	lib.debuginfod_set_user_data(fetcher->client, fetcher);
	lib.debuginfod_set_progressfn(fetcher->client, on_progress);
	int fd = what == OP_DOWNLOAD_DEBUG
			 ? lib.debuginfod_find_debuginfo(fetcher->client, text, 0, NULL)
			 : lib.debuginfod_find_executable(fetcher->client, text, 0, NULL);

	return fd < 0 && op_monotonic_now() > fetcher->deadline ? -ETIME : fd;
}

static void note_failure(const struct op_fetcher *fetcher, int errnum)
{
	op_note(fetcher->notes, "debuginfod gave no answer (%s), so it was not asked again; %s",
		strerror(errnum),
		errnum == ETIME ? "set DEBUGINFOD_MAXTIME to more seconds, or unset DEBUGINFOD_URLS"
				: "check DEBUGINFOD_URLS, or unset it");
}

void op_fetcher_end(struct op_fetcher *fetcher)
{
	if (fetcher->client)
		lib.debuginfod_end(fetcher->client);
	fetcher->client = NULL;
}
#else
static int ask_server(struct op_fetcher *fetcher, enum op_download what, const char *build_id)
{
	(void)fetcher;
	(void)what;
	(void)build_id;
	return -ENOSYS;
}

static void note_failure(const struct op_fetcher *fetcher, int errnum)
{
	(void)errnum;
	op_note(fetcher->notes,
		"DEBUGINFOD_URLS is ignored, because this build lacks libdebuginfod");
}

void op_fetcher_end(struct op_fetcher *fetcher)
{
	(void)fetcher;
}
#endif

/* It becomes part of a URL, and of a path in the client's cache. */
static bool is_build_id(const char *text)
{
	size_t length = strspn(text, "0123456789abcdef");

	return length > 0 && length <= LONGEST_BUILD_ID && !text[length];
}

int op_fetch_download(struct op_fetcher *fetcher, enum op_download what, const char *build_id)
{
	const char *servers = getenv("DEBUGINFOD_URLS");
	int fd = -ENOENT;

	if (servers && servers[strspn(servers, " ")] && !fetcher->given_up && is_build_id(build_id))
		fd = ask_server(fetcher, what, build_id);
	if (fd >= 0)
		return fd;
	if (fd != -ENOENT && fd != -EFBIG) {
		note_failure(fetcher, -fd);
		fetcher->given_up = true;
	}
	errno = ENOENT;
	return -1;
}
