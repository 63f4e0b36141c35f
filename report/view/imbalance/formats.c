/* oprep --imbalance, as text, JSON and CSV. */
#include <inttypes.h>

#include "libop/control/protocol.h"
#include "report/format/caption.h"
#include "report/format/format.h"
#include "report/view/imbalance/imbalance.h"

#define AUTO_IMBALANCE OP_CLEANUP(op_imbalance_free)
/* Without --threshold, text leaves out functions that no rank spent this much of its time in. */
#define USUAL_THRESHOLD 0.5

static const char *part_of(const struct op_spread *spread)
{
	return spread->in_mpi ? "mpi" : "computation";
}

static const struct op_function *function_of(const struct op_report *report,
					     const struct op_spread *spread)
{
	return op_names_function(report->names, spread->function);
}

static const char *image_of(const struct op_report *report, const struct op_spread *spread)
{
	op_id image = function_of(report, spread)->image;

	return op_path_of_image(report->profile, image);
}

static bool is_shown(const struct op_imbalance *imbalance, const struct op_spread *spread,
		     double threshold)
{
	return op_percent(spread->most, imbalance->computation.mean + imbalance->mpi.mean) >=
	       threshold;
}

static void print_spread(FILE *out, const struct op_spread *spread, bool is_time)
{
	const uint64_t weights[] = { spread->least, spread->mean, spread->most,
				     op_spread_saving(spread) };
	OP_AUTO_FREE char *slowest = op_printable(spread->slowest ? spread->slowest : "-");

	for (size_t i = 0; i < OP_LENGTH(weights); i++)
		fprintf(out, "%12.*f ", is_time ? 3 : 0, (double)weights[i] / (is_time ? 1e9 : 1));
	fprintf(out, "%8s  ", slowest);
}

static void print_part(const struct op_report *report, const struct op_imbalance *imbalance,
		       const struct op_spread *total, bool is_time, FILE *out)
{
	const struct op_request *request = report->request;

	if (!request->no_header)
		fprintf(out, "\n%12s %12s %12s %12s %8s  %-24s %s\n", "min", "mean", "max",
			"saving", "max rank", "image name", "symbol name");
	print_spread(out, total, is_time);
	fputs(total->in_mpi ? "(all time in MPI)\n" : "(all computation)\n", out);
	for (size_t i = 0; i < imbalance->functions.count; i++) {
		const struct op_spread *spread = &imbalance->functions.at[i];
		const struct op_function *function = function_of(report, spread);

		if (spread->in_mpi != total->in_mpi ||
		    !is_shown(imbalance, spread,
			      request->threshold_given ? request->threshold : USUAL_THRESHOLD))
			continue;

		OP_AUTO_FREE char *image =
			op_printable(op_report_image_name(report, function->image));
		OP_AUTO_FREE char *name = op_printable(function->label);

		print_spread(out, spread, is_time);
		fprintf(out, "%-24s %s\n", image, name);
	}
}

static bool write_text(struct op_report *report, FILE *out, struct op_err *err)
{
	AUTO_IMBALANCE struct op_imbalance imbalance;
	op_id event = op_sole_event(report);
	bool is_time = op_event_is_time(report->profile, event);

	if (!op_imbalance_measure(report, &imbalance, err))
		return false;
	if (!report->request->no_header) {
		op_print_text(out, op_event_title(report->profile, event));
		fprintf(out,
			"%s per rank, over %zu ranks. Perfect balance would save max less mean.\n",
			is_time ? " seconds" : "", imbalance.ranks);
	}
	print_part(report, &imbalance, &imbalance.computation, is_time, out);
	print_part(report, &imbalance, &imbalance.mpi, is_time, out);
	if (!report->profile->frames.count)
		op_note(report->notes,
			"without stacks, what MPI spends in libc or the kernel counts "
			"as computation; record with --callgraph");
	return true;
}

static json_object *json_of(const struct op_report *report, const struct op_spread *spread)
{
	json_object *row = json_object_new_object();
	uint64_t rank;

	if (spread->function) {
		OP_AUTO_FREE char *address =
			op_format("0x%" PRIx64, function_of(report, spread)->start.v);

		op_json_add_text(row, "part", part_of(spread));
		op_json_add_text(row, "image", image_of(report, spread));
		op_json_add_text(row, "symbol", function_of(report, spread)->demangled);
		op_json_add_text(row, "address", address);
	}
	json_object_object_add(row, "min", json_object_new_int64((int64_t)spread->least));
	json_object_object_add(row, "mean", json_object_new_int64((int64_t)spread->mean));
	json_object_object_add(row, "max", json_object_new_int64((int64_t)spread->most));
	json_object_object_add(row, "saving",
			       json_object_new_int64((int64_t)op_spread_saving(spread)));
	json_object_object_add(row, "slowest_rank",
			       spread->slowest && op_parse_number(spread->slowest, &rank)
				       ? json_object_new_int64((int64_t)rank)
				       : NULL);
	return row;
}

static bool write_json(struct op_report *report, FILE *out, struct op_err *err)
{
	AUTO_IMBALANCE struct op_imbalance imbalance;

	if (!op_imbalance_measure(report, &imbalance, err))
		return false;

	OP_AUTO_JSON json_object *top = op_json_report(report);
	json_object *rows = json_object_new_array();

	for (size_t i = 0; i < imbalance.functions.count; i++)
		if (is_shown(&imbalance, &imbalance.functions.at[i], report->request->threshold))
			json_object_array_add(rows, json_of(report, &imbalance.functions.at[i]));
	json_object_object_add(top, "ranks", json_object_new_int64((int64_t)imbalance.ranks));
	json_object_object_add(top, "computation", json_of(report, &imbalance.computation));
	json_object_object_add(top, "mpi", json_of(report, &imbalance.mpi));
	json_object_object_add(top, "rows", rows);
	op_json_write(out, top);
	return true;
}

static bool write_csv(struct op_report *report, FILE *out, struct op_err *err)
{
	AUTO_IMBALANCE struct op_imbalance imbalance;

	if (!op_imbalance_measure(report, &imbalance, err))
		return false;
	if (!report->request->no_header)
		fputs("part,image,symbol,address,min,mean,max,saving,slowest_rank\n", out);
	for (size_t i = 0; i < imbalance.functions.count; i++) {
		const struct op_spread *spread = &imbalance.functions.at[i];

		if (!is_shown(&imbalance, spread, report->request->threshold))
			continue;
		fprintf(out, "%s,", part_of(spread));
		op_csv_field(out, image_of(report, spread));
		fputc(',', out);
		op_csv_field(out, function_of(report, spread)->demangled);
		fprintf(out, ",0x%" PRIx64 ",%" PRIu64 ",%" PRIu64 ",%" PRIu64 ",%" PRIu64 ",",
			function_of(report, spread)->start.v, spread->least, spread->mean,
			spread->most, op_spread_saving(spread));
		op_csv_field(out, spread->slowest);
		fputc('\n', out);
	}
	return true;
}

#define FORMAT(format, suffix, writer)                                               \
	{                                                                            \
		.view = OP_VIEW_IMBALANCE, .name = (format), .suffixes = { suffix }, \
		.needs = OP_NEED_IMBALANCE, .write = (writer)                        \
	}

const struct op_format op_format_imbalance_text = FORMAT("text", NULL, write_text);
const struct op_format op_format_imbalance_json = FORMAT("json", ".json", write_json);
const struct op_format op_format_imbalance_csv = FORMAT("csv", ".csv", write_csv);
