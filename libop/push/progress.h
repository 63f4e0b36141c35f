/* How far the daemon's push has come: SESSION-DIR/push. The store itself is the queue. */
#pragma once

#include <stdint.h>

#include "libop/error.h"

struct op_push_progress {
	uint64_t target;  /* a hash of the URL */
	int64_t position; /* every slice that ended by then is dealt with */
	/* A batch that was begun: the end of its last slice, and how many of its profiles went. */
	int64_t batch_end;
	uint64_t batch_done;
	uint64_t sent, too_old, refused; /* samples */
	char trouble[512];		 /* why the last attempt stopped, or "" */
};

/* Sending starts from `now`, unless it is already under way to this URL. With no URL, forgets
 * the position, so that what is recorded meanwhile is never sent. */
void op_push_progress_begin(const char *session_dir, const char *url, int64_t now);
bool op_push_progress_read(const char *session_dir, struct op_push_progress *progress);
/* For the one process that sends. `fd` holds a lock, and stays usable without privileges. */
bool op_push_progress_open(const char *session_dir, int *fd, struct op_push_progress *progress,
			   struct op_err *err);
bool op_push_progress_save(int fd, const struct op_push_progress *progress);
