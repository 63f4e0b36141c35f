/* oprep --locks, as text, JSON and CSV. */
#include <inttypes.h>
#include <string.h>

#include "libop/bytes.h"
#include "report/format/format.h"
#include "report/view/locks/locks.h"

#define NEEDS (OP_NEED_TREE | OP_NEED_DATA | OP_NEED_LABELS)
#define AUTO_LOCKS OP_CLEANUP(op_locks_free)

enum { SHOWN_LOCKS = 20, SHOWN_STACKS = 3 };

static uint32_t pid_of(const struct op_locks *locks, const struct op_futex *lock)
{
	return (uint32_t)strtoul(op_strings_text(&locks->strings, lock->key.label), NULL, 10);
}

static const char *address_of(const struct op_locks *locks, const struct op_futex *lock)
{
	return strchr(op_strings_text(&locks->strings, lock->key.label), ':') + 1;
}

static const char *app_of(const struct op_report *report, const struct op_futex *lock)
{
	return op_path_of_image(report->profile, lock->key.app);
}

typedef OP_ARRAY(const char *) frame_names;

/* Innermost first, without the application. The caller frees the array. */
static frame_names names_of(const struct op_tree *tree, op_id node)
{
	frame_names names = { 0 };

	for (; node && op_tree_node(tree, node)->parent; node = op_tree_node(tree, node)->parent)
		*OP_PUSH(&names) = op_tree_text(tree, op_tree_frame_at(tree, node)->name);
	return names;
}

static void print_amount(FILE *out, struct op_amount amount, uint64_t whole)
{
	fprintf(out, "%12.6f %6.2f %9" PRIu64 "  ", (double)amount.weight / 1e9,
		op_percent(amount.weight, whole), amount.samples);
}

static void print_lock(FILE *out, const struct op_report *report, const struct op_locks *locks,
		       const struct op_futex *lock)
{
	OP_AUTO_FREE char *address = op_printable(address_of(locks, lock));
	OP_AUTO_FREE char *symbol = op_printable(lock->symbol ? lock->symbol : "-");
	OP_AUTO_FREE char *app = op_printable(op_report_image_name(report, lock->key.app));

	print_amount(out, lock->amount, locks->weight);
	fprintf(out, "%-16s %-24s %s (pid %" PRIu32 ")\n", address, symbol, app,
		pid_of(locks, lock));
}

static void print_stacks(FILE *out, const struct op_locks *locks, const struct op_futex *lock,
			 size_t limit)
{
	for (size_t i = 0; i < lock->stack_count && i < limit; i++) {
		frame_names names = names_of(&locks->tree, lock->stacks[i].node);

		print_amount(out, lock->stacks[i].amount, locks->weight);
		for (size_t n = 0; n < names.count; n++)
			fprintf(out, "%*s  %s\n", n ? 31 : 0, "", names.at[n]);
		if (!names.count)
			fputc('\n', out);
		free(names.at);
	}
	if (lock->stack_count > limit)
		fprintf(out, "%33sand %zu more stacks\n", "", lock->stack_count - limit);
}

static bool write_text(struct op_report *report, FILE *out, struct op_err *err)
{
	const struct op_request *request = report->request;
	AUTO_LOCKS struct op_locks locks;

	if (!op_locks_find(&locks, report, err))
		return false;

	size_t shown = request->details ? locks.count : OP_MIN(locks.count, SHOWN_LOCKS);

	if (!request->no_header)
		fprintf(out, "%12s %6s %9s  %-16s %-24s %s\n", "seconds", "%", "waits", "address",
			"symbol", "app");
	for (size_t i = 0; i < shown; i++)
		print_lock(out, report, &locks, &locks.sorted[i]);
	if (shown)
		fputs("\nWaiting stacks, innermost first:\n", out);
	for (size_t i = 0; i < shown; i++) {
		fputc('\n', out);
		print_lock(out, report, &locks, &locks.sorted[i]);
		print_stacks(out, &locks, &locks.sorted[i],
			     request->details ? SIZE_MAX : SHOWN_STACKS);
	}
	if (shown < locks.count)
		op_note(report->notes, "%zu more locks are not shown; --details shows all",
			locks.count - shown);
	return true;
}

static void add_text(json_object *object, const char *key, const char *text)
{
	OP_AUTO_FREE char *valid = text ? op_printable(text) : NULL;

	json_object_object_add(object, key, valid ? json_object_new_string(valid) : NULL);
}

static void add_amount(json_object *object, struct op_amount amount)
{
	json_object_object_add(object, "waits", json_object_new_int64((int64_t)amount.samples));
	json_object_object_add(object, "weight", json_object_new_int64((int64_t)amount.weight));
}

static json_object *json_of_stack(const struct op_locks *locks, const struct op_futex_stack *stack)
{
	json_object *object = json_object_new_object(), *frames = json_object_new_array();
	frame_names names = names_of(&locks->tree, stack->node);

	while (names.count)
		json_object_array_add(frames, json_object_new_string(names.at[--names.count]));
	free(names.at);
	add_amount(object, stack->amount);
	json_object_object_add(object, "frames", frames);
	return object;
}

static json_object *json_of_lock(const struct op_report *report, const struct op_locks *locks,
				 const struct op_futex *lock)
{
	json_object *object = json_object_new_object(), *stacks = json_object_new_array();

	add_text(object, "host", op_text(report->profile, lock->key.host));
	add_text(object, "app", app_of(report, lock));
	json_object_object_add(object, "tgid", json_object_new_int64(pid_of(locks, lock)));
	add_text(object, "address", address_of(locks, lock));
	add_text(object, "symbol", lock->symbol);
	add_amount(object, lock->amount);
	for (size_t i = 0; i < lock->stack_count; i++)
		json_object_array_add(stacks, json_of_stack(locks, &lock->stacks[i]));
	json_object_object_add(object, "stacks", stacks);
	return object;
}

static bool write_json(struct op_report *report, FILE *out, struct op_err *err)
{
	AUTO_LOCKS struct op_locks locks;

	if (!op_locks_find(&locks, report, err))
		return false;

	json_object *top = op_json_report(report), *rows = json_object_new_array();

	for (size_t i = 0; i < locks.count; i++)
		json_object_array_add(rows, json_of_lock(report, &locks, &locks.sorted[i]));
	json_object_object_add(top, "locks", rows);
	op_json_write(out, top);
	json_object_put(top);
	return true;
}

static void print_csv_row(FILE *out, const struct op_report *report, const struct op_locks *locks,
			  const struct op_futex *lock, const struct op_futex_stack *stack)
{
	OP_AUTO_BUFFER struct op_buffer path = { 0 };
	frame_names names = names_of(&locks->tree, stack->node);

	while (names.count)
		op_put_format(&path, "%s%s", path.size ? ";" : "", names.at[--names.count]);
	free(names.at);
	op_csv_field(out, op_text(report->profile, lock->key.host));
	fputc(',', out);
	op_csv_field(out, app_of(report, lock));
	fprintf(out, ",%" PRIu32 ",", pid_of(locks, lock));
	op_csv_field(out, address_of(locks, lock));
	fputc(',', out);
	op_csv_field(out, lock->symbol);
	fprintf(out, ",%" PRIu64 ",%" PRIu64 ",", stack->amount.samples, stack->amount.weight);
	op_csv_field(out, op_buffer_text(&path));
	fputc('\n', out);
}

static bool write_csv(struct op_report *report, FILE *out, struct op_err *err)
{
	AUTO_LOCKS struct op_locks locks;

	if (!op_locks_find(&locks, report, err))
		return false;
	if (!report->request->no_header)
		fputs("host,app,tgid,address,symbol,waits,weight,stack\n", out);
	for (const struct op_futex *lock = locks.sorted; lock < locks.sorted + locks.count; lock++)
		for (size_t i = 0; i < lock->stack_count; i++)
			print_csv_row(out, report, &locks, lock, &lock->stacks[i]);
	return true;
}

const struct op_format op_format_locks_text = {
	.view = OP_VIEW_LOCKS,
	.name = "text",
	.needs = NEEDS,
	.write = write_text,
};

const struct op_format op_format_locks_json = {
	.view = OP_VIEW_LOCKS,
	.name = "json",
	.suffixes = { ".json" },
	.needs = NEEDS,
	.write = write_json,
};

const struct op_format op_format_locks_csv = {
	.view = OP_VIEW_LOCKS,
	.name = "csv",
	.suffixes = { ".csv" },
	.needs = NEEDS,
	.write = write_csv,
};
