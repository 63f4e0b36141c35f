/* Names the session of a run, and keeps the links to the latest two. */
#include "control/run/sessions.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "control/actions.h"
#include "control/daemon.h"
#include "libop/file.h"
#include "libop/store/disk.h"
#include "libop/store/session.h"

#define NOT_WRITABLE "choose a --session-dir that you can write to"

static char *session_path(const char *session_dir, const char *name)
{
	return op_format("%s/samples/%s", session_dir, name);
}

/* What `current` links to, or NULL. */
static char *last_run(const char *session_dir)
{
	OP_AUTO_FREE char *current = session_path(session_dir, "current");
	char target[NAME_MAX + 1] = "";

	return readlink(current, target, sizeof(target) - 1) > 0 ? op_strdup(target) : NULL;
}

/* Such as run-20261225-050400, in UTC, so that names sort by time. */
static char *dated_name(const char *kind, unsigned attempt)
{
	time_t now = time(NULL);
	struct tm parts;
	char date[32] = "";

	strftime(date, sizeof(date), "%Y%m%d-%H%M%S", gmtime_r(&now, &parts));
	return attempt > 1 ? op_format("%s-%s-%u", kind, date, attempt)
			   : op_format("%s-%s", kind, date);
}

/* Takes over `name`. mkdir settles a race for it, even between hosts. */
static bool make_session(const char *session_dir, char *name, struct op_run_session *session)
{
	op_run_session_free(session);
	session->name = name;
	session->path = session_path(session_dir, name);
	session->is_new = mkdir(session->path, 0750) == 0;
	return session->is_new;
}

static bool make_dated_session(const char *session_dir, const char *kind,
			       struct op_run_session *session, struct op_err *err)
{
	for (unsigned attempt = 1; !make_session(session_dir, dated_name(kind, attempt), session);
	     attempt++)
		if (errno != EEXIST)
			return op_fail(err, errno, NOT_WRITABLE, "cannot create %s", session->path);
	return true;
}

static bool check_name(const char *name, struct op_err *err)
{
	return op_check_session_name(name, err) &&
	       (strcmp(name, "previous") != 0 ||
		op_fail(err, 0, "choose another --name", "the name 'previous' is kept for a link"));
}

static bool is_taken(const char *name, struct op_err *err)
{
	return op_fail(err, 0, "choose another --name, or add --append", "the session '%s' exists",
		       name);
}

bool op_run_session_claim(const struct op_command *command, struct op_run_session *session,
			  struct op_err *err)
{
	OP_AUTO_FREE char *last = command->append ? last_run(command->session_dir) : NULL;
	const char *name = command->name ?: last;

	if (!name)
		return make_dated_session(command->session_dir, "run", session, err);
	if (!check_name(name, err))
		return false;
	if (make_session(command->session_dir, op_strdup(name), session) ||
	    (errno == EEXIST && command->append))
		return true;
	if (errno == EEXIST)
		return is_taken(name, err);
	return op_fail(err, errno, NOT_WRITABLE, "cannot create %s", session->path);
}

static char *job_mark(const char *session, const char *job)
{
	return op_format("%s/.%s", session, job);
}

/* The session appears with its job's mark in it, so other nodes can tell it from an older one. */
static bool make_marked_session(const char *session_dir, const char *job,
				struct op_run_session *session, struct op_err *err)
{
	OP_AUTO_FREE char *draft = session_path(session_dir, op_draft_name().text);
	OP_AUTO_FREE char *drafted_mark = job_mark(draft, job);
	OP_AUTO_FREE char *mark = job_mark(session->path, job);

	session->is_new =
		!mkdir(draft, 0750) && !mkdir(drafted_mark, 0750) && !rename(draft, session->path);
	if (session->is_new)
		return true;

	int reason = errno;

	op_remove_tree(AT_FDCWD, draft);
	if (reason != EEXIST && reason != ENOTEMPTY)
		return op_fail(err, reason, NOT_WRITABLE, "cannot create %s", session->path);
	return !access(mark, F_OK) || is_taken(session->name, err);
}

bool op_run_session_share(const struct op_command *command, const char *job,
			  struct op_run_session *session, struct op_err *err)
{
	if (command->append)
		return command->name ? op_run_session_claim(command, session, err)
				     : op_fail(err, 0, "add --name=SESSION",
					       "in a job, --append must be told which session");
	if (!command->name)
		return make_session(command->session_dir, op_strdup(job), session) ||
		       errno == EEXIST ||
		       op_fail(err, errno, NOT_WRITABLE, "cannot create %s", session->path);
	op_run_session_free(session);
	session->name = op_strdup(command->name);
	session->path = session_path(command->session_dir, command->name);
	return check_name(command->name, err) &&
	       make_marked_session(command->session_dir, job, session, err);
}

void op_run_session_withdraw(const struct op_run_session *session, const char *job)
{
	OP_AUTO_FREE char *mark = job_mark(session->path, job);

	if (!session->is_new)
		return;

	bool marked = !rmdir(mark);

	if (rmdir(session->path) && marked)
		mkdir(mark, 0750);
}

/* In one step, so that a report never finds the link missing. A real session of that name stays. */
static bool point(const char *session_dir, const char *link, const char *target)
{
	OP_AUTO_FREE char *path = session_path(session_dir, link);
	OP_AUTO_FREE char *draft =
		op_format("%s/samples/.%s-%s", session_dir, link, op_base_name(target));

	unlink(draft);
	if (symlink(target, draft) == 0 && rename(draft, path) == 0)
		return true;

	int reason = errno;

	unlink(draft);
	errno = reason;
	return false;
}

/* A `current` that a system-wide daemon left is kept as a saved session. */
static bool set_aside(const char *session_dir, char **name, struct op_notes *notes,
		      struct op_err *err)
{
	OP_AUTO_FREE char *current = session_path(session_dir, "current");
	OP_CLEANUP(op_run_session_free) struct op_run_session kept = { 0 };
	OP_AUTO_LOCK struct op_lock lock = OP_LOCK_NONE;

	if (rmdir(current) == 0 || errno == ENOENT)
		return true;
	if (!op_lock_take(&lock, session_dir, OP_DAEMON_LOCK, 0, err) ||
	    !make_dated_session(session_dir, "system", &kept, err))
		return false;
	if (rename(current, kept.path) != 0)
		return op_fail(err, errno, NOT_WRITABLE, "cannot move %s", current);
	op_note(notes, "the system-wide samples that were current are now the session %s",
		kept.name);
	*name = op_strdup(kept.name);
	return true;
}

bool op_run_session_publish(const char *session_dir, const struct op_run_session *session,
			    struct op_notes *notes, struct op_err *err)
{
	OP_AUTO_LOCK struct op_lock turn = OP_LOCK_NONE;
	struct op_err ignored;

	/* Without a runtime directory, racing runs can at worst skip a `previous`. */
	op_lock_take(&turn, session_dir, OP_CONTROL_LOCK, op_work_patience(), &ignored);

	OP_AUTO_FREE char *last = last_run(session_dir);

	if (!last && !set_aside(session_dir, &last, notes, err))
		return false;
	if (last && !strcmp(last, session->name))
		return true;
	if (last)
		point(session_dir, "previous", last);
	return point(session_dir, "current", session->name) ||
	       op_fail(err, errno, NOT_WRITABLE, "cannot link current to the session %s",
		       session->name);
}

void op_run_session_abandon(const struct op_run_session *session)
{
	if (session->is_new)
		op_remove_tree(AT_FDCWD, session->path);
}

void op_run_session_free(struct op_run_session *session)
{
	free(session->name);
	free(session->path);
	*session = (struct op_run_session){ 0 };
}

void op_retire_current_link(const char *session_dir)
{
	OP_AUTO_FREE char *last = last_run(session_dir);
	OP_AUTO_FREE char *current = session_path(session_dir, "current");

	if (last) {
		point(session_dir, "previous", last);
		unlink(current);
	}
}
