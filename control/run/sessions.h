/* The sessions of runs, and the links `current` and `previous` to the latest two. */
#pragma once

#include "control/command.h"

struct op_run_session {
	char *name;
	char *path;
	bool is_new;
};

/* Finds the session to append to, or makes an empty one. */
bool op_run_session_claim(const struct op_command *command, struct op_run_session *session,
			  struct op_err *err);
/* Makes it `current`. */
bool op_run_session_publish(const char *session_dir, const struct op_run_session *session,
			    struct op_notes *notes, struct op_err *err);
/* Removes it if it is new, for a run that never began. */
void op_run_session_abandon(const struct op_run_session *session);
void op_run_session_free(struct op_run_session *session);

/* Before a system-wide daemon starts: a `current` that links to a run becomes `previous`. */
void op_retire_current_link(const char *session_dir);
