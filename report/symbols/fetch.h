/* Gets files on behalf of a sandboxed parser: from the disk, or from a debuginfod server. */
#pragma once

#include "libop/notes.h"
#include "report/symbols/progress.h"

enum op_download { OP_DOWNLOAD_DEBUG, OP_DOWNLOAD_BINARY };

struct op_fetcher {
	struct op_progress *progress;
	struct op_notes *notes;
	/* The rest starts as zero. */
	struct debuginfod_client *client;
	const char *build_id; /* of the download under way */
	int64_t deadline;
	bool given_up; /* after one failure, so that a dead server costs one wait */
};

/* A regular file, opened without waiting or touching a device; or -1 and errno. */
int op_open_regular(const char *path);
/* The same, but with ENOEXEC for anything other than an ELF file or a symbol list. */
int op_fetch_file(const char *path);
/* -1 and ENOENT unless DEBUGINFOD_URLS names a server that has it. */
int op_fetch_download(struct op_fetcher *fetcher, enum op_download what, const char *build_id);
void op_fetcher_end(struct op_fetcher *fetcher);
