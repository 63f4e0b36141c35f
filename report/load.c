/* From a request to a report: read the sources, select, and name. */
#include <string.h>
#include <unistd.h>

#include "libop/file.h"
#include "libop/store/reader.h"
#include "libop/text.h"
#include "report/select/account.h"
#include "report/source/source.h"
#include "report/waits/waits.h"

/* They stay open for as long as their binaries may be read. */
struct op_open_sources {
	struct op_reading *at;
	size_t count, room;
};

/* One side of a request: the profile, or its baseline. */
struct side {
	struct op_selector selector;
	const char *role; /* how its first note starts */
	struct op_words paths;
	struct op_notes notes; /* the sources' own, which follow that one */
	struct op_err no_samples;
};

static unsigned implied_needs(const struct op_request *request, unsigned needs)
{
	bool filters = request->include_symbols.count || request->exclude_symbols.count;

	if (needs & OP_NEED_AS_STORED)
		needs |= OP_NEED_STACKS | OP_NEED_DATA | OP_NEED_SLICES | OP_NEED_LABELS;
	if (request->focus.count)
		needs |= OP_NEED_STACKS | OP_NEED_INLINES;
	if (request->charge_inlined)
		needs |= OP_NEED_INLINES;
	if (request->debug_info || needs & OP_NEED_INLINES)
		needs |= OP_NEED_LINES;
	if (filters || request->gate || needs & OP_NEED_LINES)
		needs |= OP_NEED_SYMBOLS;
	if (needs & (OP_NEED_SYMBOLS | OP_NEED_STACKS))
		needs |= OP_NEED_OFFSETS;
	if (op_words_have(&request->by, "time") || op_spec_filter(&request->spec, "time") ||
	    op_spec_filter(&request->baseline_spec, "time"))
		needs |= OP_NEED_SLICES;
	return needs;
}

static bool read_source(struct side *side, const char *path, const struct op_words *sessions,
			struct op_err *err)
{
	struct op_report *report = side->selector.report;
	struct op_spec spec = *side->selector.spec;
	const struct op_source *source;

	if (!op_source_find(path, &source, err))
		return false;
	spec.sessions = *sessions;

	struct op_reading *reading = OP_PUSH(report->sources);

	*reading = (struct op_reading){ .request = report->request,
					.spec = &spec,
					.needs = report->needs,
					.notes = &side->notes,
					.take = op_selector_take,
					.receiver = &side->selector };

	bool ok = source->read(path, reading, err);

	reading->spec = NULL;
	if (reading->store)
		op_words_include(&report->stores, reading->store);
	if (!ok && err->errnum == OP_NO_SAMPLES)
		side->no_samples = *err;
	return ok || err->errnum == OP_NO_SAMPLES;
}

/* DIR/samples/NAME is the session NAME of DIR, where its binaries are kept. */
static bool read_path(struct side *side, const char *path, const struct op_words *sessions,
		      struct op_err *err)
{
	OP_AUTO_FREE char *real = realpath(path, NULL);
	OP_AUTO_FREE char *inside = op_format("%s/.", path);
	OP_AUTO_FREE char *names = op_words_join(sessions, ",", SIZE_MAX);
	char *name = real ? strrchr(real, '/') : NULL;

	*OP_PUSH(&side->paths) =
		*names ? op_format("%s (session %s)", path, names) : op_strdup(path);
	if (!name || sessions->count || access(inside, F_OK) != 0)
		return read_source(side, path, sessions, err);
	*name++ = '\0';

	OP_AUTO_FREE char *own_samples = op_format("%s/samples", path);

	if (!op_ends_with(real, "/samples") || access(own_samples, F_OK) == 0)
		return read_source(side, path, sessions, err);
	*strrchr(real, '/') = '\0';
	return read_source(side, *real ? real : "/", &(struct op_words){ .at = &name, .count = 1 },
			   err);
}

static bool is_path(const char *session)
{
	return session[0] == '.' || session[0] == '/';
}

static bool read_session_dir(struct side *side, const char *path, const struct op_words *sessions,
			     struct op_err *err)
{
	if (read_path(side, path, sessions, err))
		return true;
	if (err->errnum == ENOENT && access(path, F_OK) != 0) {
		op_err_set(err, 0,
			   "record one with 'sudo opctl --start' or 'opctl --run -- COMMAND', or "
			   "name its place with --session-dir",
			   "there is no profile in %s", path);
		/* Under an old name, this is what scripts wait for. */
		if (side->selector.report->request->persona != OP_AS_OPREP)
			err->errnum = OP_NO_SAMPLES;
	}
	return false;
}

static bool read_side(struct side *side, const struct op_words *inputs, struct op_err *err)
{
	static const struct op_words none;
	const struct op_spec *spec = side->selector.spec;
	OP_AUTO_WORDS struct op_words names = { 0 };
	bool any = !spec->sessions.count &&
		   !op_words_have(&spec->sessions_excluded, OP_CURRENT_SESSION);

	for (size_t i = 0; i < spec->sessions.count; i++) {
		const char *session = spec->sessions.at[i];

		if (op_words_have(&spec->sessions_excluded, session))
			continue;
		any = true;
		if (!is_path(session))
			op_words_include(&names, session);
		else if (!read_path(side, session, &none, err))
			return false;
	}
	if (!any)
		return op_fail(err, 0, "name another with session:",
			       "session-exclude: leaves no session to read");
	if (spec->sessions.count && !names.count)
		return true;
	if (spec->archive)
		return read_path(side, spec->archive, &names, err);
	for (size_t i = 0; i < inputs->count; i++)
		if (!read_path(side, inputs->at[i], &names, err))
			return false;
	return inputs->count ||
	       read_session_dir(side, side->selector.report->request->session_dir, &names, err);
}

/* The caller frees the list, but not its words. */
static const char **null_ended(const struct op_words *words)
{
	const char **list = op_alloc(words->count + 1, sizeof(*list));

	for (size_t i = 0; i < words->count; i++)
		list[i] = words->at[i];
	return list;
}

static void resolve_names(struct op_report *report)
{
	const struct op_request *request = report->request;
	OP_AUTO_FREE const char **stores = null_ended(&report->stores);
	OP_AUTO_FREE const char **image_paths = null_ended(&request->image_path);
	struct op_names_options options = {
		.session_dirs = stores,
		.image_paths = image_paths,
		.root = request->root,
		.vmlinux = request->vmlinux,
		.demangling = request->demangling,
		.lines = report->needs & OP_NEED_LINES,
		.inlines = report->needs & OP_NEED_INLINES,
		.progress = request->view != OP_VIEW_TOP,
	};

	for (size_t i = 0; !options.root && i < report->sources->count; i++)
		options.root = report->sources->at[i].root;
	report->names = op_names_resolve(report->profile, &options, report->notes);
}

static bool load_side(struct side *side, const struct op_words *inputs, struct op_err *err)
{
	struct op_report *report = side->selector.report;

	if (!read_side(side, inputs, err))
		return false;
	op_selector_finish(&side->selector);
	if (!report->profile->counts.count && !(report->needs & OP_NEED_NO_COUNTS)) {
		*err = side->no_samples;
		op_explain_empty(&side->selector, &side->paths, &side->notes, err);
		return false;
	}
	op_note_origin(report, side->role, &side->paths, report->notes);
	for (size_t i = 0; i < side->notes.count; i++)
		op_note(report->notes, "%s", side->notes.at[i]);
	op_note_shortfalls(&side->selector, report->notes);
	if (!op_check_keys(&side->selector, report->notes, err))
		return false;
	if (!(report->needs & OP_NEED_SYMBOLS))
		return true;
	resolve_names(report);
	return op_select_functions(report, err);
}

static bool load(struct op_report *report, const struct op_spec *spec, const char *role,
		 const struct op_words *inputs, struct op_err *err)
{
	struct side side = { .role = role };

	report->profile = op_profile_create();
	report->sources = op_alloc(1, sizeof(*report->sources));
	op_selector_init(&side.selector, report, spec);

	bool ok = load_side(&side, inputs, err);

	op_selector_free(&side.selector);
	op_words_free(&side.paths);
	op_notes_free(&side.notes);
	return ok;
}

static struct op_report *create(const struct op_request *request, unsigned needs,
				struct op_notes *notes)
{
	struct op_report *report = op_alloc(1, sizeof(*report));

	*report = (struct op_report){ .request = request, .needs = needs, .notes = notes };
	return report;
}

static bool load_both(struct op_report *report, struct op_err *err)
{
	const struct op_request *request = report->request;
	char *path = request->baseline;
	struct op_words baseline = { .at = &path, .count = 1 };

	if (!load(report, &request->spec, "read", &request->inputs, err))
		return false;
	if (request->differential && report->needs & OP_NEED_BASELINE) {
		report->baseline = create(request, report->needs, report->notes);
		if (!load(report->baseline, &request->baseline_spec, "compared with",
			  path ? &baseline : &request->inputs, err))
			return false;
	}
	op_note_wait_classes(report->profile, report->notes);
	if (report->needs & OP_NEED_STACKS)
		op_note_stack_ends(report->profile, report->notes);
	if ((request->callgraph || request->inclusive) && !report->profile->frames.count)
		op_note(report->notes, "this profile has no stacks; record with opctl --callgraph");
	else if (request->inclusive && report->profile->arcs.count)
		op_note(report->notes,
			"OProfile keeps arcs and not stacks, so totals leave out callees");
	if (report->names)
		op_names_explain(report->names, report->notes);
	return true;
}

bool op_report_load(const struct op_request *request, unsigned needs, struct op_notes *notes,
		    struct op_report **report, struct op_err *err)
{
	*report = create(request, implied_needs(request, needs), notes);
	if (needs & OP_NEED_NOTHING || load_both(*report, err))
		return true;
	op_report_destroy(*report);
	*report = NULL;
	return false;
}

void op_report_destroy(struct op_report *report)
{
	for (struct op_report *next; report; report = next) {
		next = report->baseline;
		op_names_destroy(report->names);
		op_profile_destroy(report->profile);
		op_words_free(&report->stores);
		for (size_t i = 0; report->sources && i < report->sources->count; i++)
			op_reading_finish(&report->sources->at[i]);
		if (report->sources)
			free(report->sources->at);
		free(report->sources);
		free(report);
	}
}
