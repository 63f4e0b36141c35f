/* --format=csv: the rows of the JSON report, with their members as columns. */
#include <string.h>

#include "report/format/records.h"

struct writer {
	FILE *out;
	bool needs_headings;
};

static void write_value(FILE *out, json_object *value)
{
	if (json_object_is_type(value, json_type_string))
		op_csv_field(out, json_object_get_string(value));
	else if (value)
		fputs(json_object_to_json_string(value), out);
}

static void write_members(FILE *out, json_object *record, const char *prefix, bool headings)
{
	bool first = !*prefix;

	json_object_object_foreach(record, key, value) {
		if (json_object_is_type(value, json_type_array))
			continue;
		if (!first)
			fputc(',', out);
		first = false;
		if (headings) {
			fputs(prefix, out);
			op_csv_field(out, key);
		} else {
			write_value(out, value);
		}
	}
}

static void write_line(FILE *out, json_object *record, json_object *detail, bool headings)
{
	write_members(out, record, "", headings);
	if (detail)
		write_members(out, detail, "detail_", headings);
	fputc('\n', out);
}

/* With --details, each address has a line, which repeats its function's columns. */
static void add_record(void *context, json_object *record)
{
	struct writer *writer = context;
	json_object *details = json_object_object_get(record, "details");
	bool detailed = json_object_is_type(details, json_type_array);

	for (size_t i = 0; i < (detailed ? json_object_array_length(details) : 1); i++) {
		json_object *detail = detailed ? json_object_array_get_idx(details, i) : NULL;

		if (writer->needs_headings)
			write_line(writer->out, record, detail, true);
		writer->needs_headings = false;
		write_line(writer->out, record, detail, false);
	}
}

static bool write_csv(struct op_report *report, FILE *out, struct op_err *err)
{
	struct writer writer = { out, !report->request->no_header };

	return op_records_visit(report, &(struct op_record_visitor){ NULL, add_record, &writer },
				err);
}

const struct op_format op_format_csv = {
	.name = "csv",
	.suffixes = { ".csv" },
	.more_needs = op_records_needs,
	.write = write_csv,
};
