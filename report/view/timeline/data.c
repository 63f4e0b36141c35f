/* --timeline as JSON and as CSV. */
#include "libop/clock.h"
#include "libop/control/protocol.h"
#include "report/view/timeline/timeline.h"

#define USUAL_INTERVALS 120

static void add_decimal(json_object *object, const char *key, double value, bool known)
{
	char text[48];

	snprintf(text, sizeof(text), "%.3f", value);
	json_object_object_add(object, key, known ? json_object_new_double_s(value, text) : NULL);
}

static json_object *dated(const struct op_interval *interval)
{
	json_object *object = json_object_new_object();

	op_json_add_text(object, "from", op_utc_text(interval->from).text);
	op_json_add_text(object, "to", op_utc_text(interval->to).text);
	return object;
}

static json_object *with_gauges(json_object *object, const struct op_interval *interval)
{
	add_decimal(object, "covered", (double)interval->covered / OP_SECOND, true);
	for (enum op_timeline_gauge each = 0; each < OP_GAUGES; each++) {
		const struct op_share *share = &interval->gauges[each];
		bool known = share->whole > 0;

		add_decimal(object, op_gauge_names[each],
			    known ? 100 * share->part / share->whole : 0, known);
	}
	return object;
}

/* A cell of series 0 stands for an interval without samples. */
static json_object *row_of(const struct op_timeline *timeline, const struct op_cell *cell)
{
	const struct op_report *report = timeline->report;
	const struct op_interval *interval = &timeline->intervals[cell->interval];
	const struct op_series *series = op_table_row(&timeline->series, cell->series);
	OP_AUTO_FREE char *event = op_report_event_name(report, !!report->profile->events.count);
	json_object *row = dated(interval);

	op_json_add_text(row, "event", event);
	for (size_t i = 0; i < op_series_fields(report); i++)
		op_json_add_text(row, op_series_key(report, i), op_series_value(report, series, i));
	json_object_object_add(row, "samples", json_object_new_uint64(cell->amount.samples));
	json_object_object_add(row, "weight", json_object_new_uint64(cell->amount.weight));
	add_decimal(row, "rate", op_timeline_rate(timeline, cell->amount.weight, interval->covered),
		    interval->covered);
	return row;
}

static bool write_json(struct op_report *report, FILE *out, struct op_err *err)
{
	OP_AUTO_TIMELINE struct op_timeline timeline;

	if (!op_timeline_build(&timeline, report, USUAL_INTERVALS, err))
		return false;

	OP_AUTO_JSON json_object *object = op_json_report(report);
	json_object *intervals = json_object_new_array(), *rows = json_object_new_array();
	uint64_t all = op_report_total(report, 1).weight;

	for (size_t i = 0; i < timeline.count; i++)
		json_object_array_add(intervals, with_gauges(dated(&timeline.intervals[i]),
							     &timeline.intervals[i]));
	OP_EACH(id, &timeline.cells) {
		const struct op_cell *cell = op_table_row(&timeline.cells, id);

		if (op_timeline_shows(&timeline, cell->series, all))
			json_object_array_add(rows, row_of(&timeline, cell));
	}
	add_decimal(object, "step", (double)timeline.step / OP_SECOND, true);
	json_object_object_add(object, "intervals", intervals);
	json_object_object_add(object, "rows", rows);
	op_json_write(out, object);
	return true;
}

static void write_line(const struct op_timeline *timeline, const struct op_cell *cell,
		       bool headings, FILE *out)
{
	OP_AUTO_JSON json_object *row =
		with_gauges(row_of(timeline, cell), &timeline->intervals[cell->interval]);
	const char *separator = "";

	json_object_object_foreach(row, key, value) {
		fputs(separator, out);
		separator = ",";
		if (headings || value)
			op_csv_field(out, headings ? key : json_object_get_string(value));
	}
	fputc('\n', out);
}

static bool write_csv(struct op_report *report, FILE *out, struct op_err *err)
{
	OP_AUTO_TIMELINE struct op_timeline timeline;
	uint64_t all = op_report_total(report, 1).weight;
	op_id next = 1;

	if (!op_timeline_build(&timeline, report, USUAL_INTERVALS, err))
		return false;
	if (!report->request->no_header)
		write_line(&timeline, &(struct op_cell){ 0 }, true, out);
	for (uint32_t interval = 0; interval < timeline.count; interval++) {
		bool any = false;

		for (; next <= timeline.cells.count; next++) {
			const struct op_cell *cell = op_table_row(&timeline.cells, next);

			if (cell->interval != interval)
				break;
			if (op_timeline_shows(&timeline, cell->series, all)) {
				write_line(&timeline, cell, false, out);
				any = true;
			}
		}
		/* A stalled machine takes no samples, and then its gauges matter most. */
		if (!any)
			write_line(&timeline, &(struct op_cell){ .interval = interval }, false,
				   out);
	}
	return true;
}

const struct op_format op_format_timeline_json = {
	.view = OP_VIEW_TIMELINE,
	.name = "json",
	.suffixes = { ".json" },
	.needs = OP_TIMELINE_NEEDS,
	.write = write_json,
};

const struct op_format op_format_timeline_csv = {
	.view = OP_VIEW_TIMELINE,
	.name = "csv",
	.suffixes = { ".csv" },
	.needs = OP_TIMELINE_NEEDS,
	.write = write_csv,
};
