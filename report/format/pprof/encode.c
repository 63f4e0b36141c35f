/* Builds pprof's message from a report, and packs it. */
#include "report/format/pprof/encode.h"

#include <obstack.h>
#include <string.h>

#include "report/format/pprof/pprof.pb-c.h"
#include "report/pictures/caption.h"

#define PAGE_MASK UINT64_C(0xfff)

static void *alloc_chunk(size_t size)
{
	return op_realloc(NULL, size, 1);
}

#define obstack_chunk_alloc alloc_chunk
#define obstack_chunk_free free

/* A row's number in its table is its message's id. */
struct message_row {
	struct message_key {
		uint64_t first, second;
	} key;
	void *message;
};

struct encoder {
	const struct op_report *report;
	const struct op_profile *profile;
	struct obstack memory;
	struct op_strings strings;
	struct op_table mappings;  /* by image */
	struct op_table functions; /* by function and file */
	struct op_table locations; /* by image and offset */
	struct op_table labels;	   /* by key and value */
};

static void *make(struct encoder *encoder, size_t count, size_t size)
{
	return obstack_alloc(&encoder->memory, count * size);
}

static void *make_message(struct encoder *encoder, const ProtobufCMessageDescriptor *type)
{
	void *message = make(encoder, 1, type->sizeof_message);

	protobuf_c_message_init(type, message);
	return message;
}

/* Finds a message, or makes an empty one. */
static void *message_for(struct encoder *encoder, struct op_table *table, struct message_key key,
			 const ProtobufCMessageDescriptor *type, op_id *id)
{
	struct message_row *row = op_table_row(table, *id = op_table_add(table, &key));

	if (!row->message)
		row->message = make_message(encoder, type);
	return row->message;
}

static void *all_messages(struct encoder *encoder, const struct op_table *table, size_t *count)
{
	void **messages = make(encoder, table->count, sizeof(*messages));

	OP_EACH(id, table)
		messages[id - 1] = ((struct message_row *)op_table_row(table, id))->message;
	*count = table->count;
	return messages;
}

static int64_t add_text(struct encoder *encoder, const char *text)
{
	OP_AUTO_FREE char *printable = op_printable(text ? text : "");

	return op_strings_add(&encoder->strings, printable);
}

static int64_t add_string(struct encoder *encoder, op_id string)
{
	return add_text(encoder, op_text(encoder->profile, string));
}

static OpPprof__Mapping *mapping_of(struct encoder *encoder, op_id image)
{
	op_id id;
	OpPprof__Mapping *mapping =
		message_for(encoder, &encoder->mappings, (struct message_key){ image, 0 },
			    &op_pprof__mapping__descriptor, &id);

	if (!mapping->id) {
		mapping->id = id;
		mapping->filename = add_string(encoder, op_image_at(encoder->profile, image)->path);
		mapping->build_id =
			add_string(encoder, op_image_at(encoder->profile, image)->build_id);
		/* Or pprof would name it anew, from whatever file has that path now. */
		mapping->has_functions = true;
	}
	return mapping;
}

/* An image was at many addresses, in many processes. It is mapped here where it was linked. */
static void cover(OpPprof__Mapping *mapping, const struct op_place *place, struct op_fileoff offset)
{
	if (!mapping->memory_limit || place->address.v < mapping->memory_start) {
		mapping->memory_start = place->address.v & ~PAGE_MASK;
		mapping->file_offset = offset.v & ~PAGE_MASK;
	}
	mapping->memory_limit = OP_MAX(mapping->memory_limit, (place->address.v | PAGE_MASK) + 1);
	mapping->has_filenames |= place->file != NULL;
	mapping->has_line_numbers |= place->line != 0;
	mapping->has_inline_frames |= place->file != NULL;
}

/* Function 0 with a name of its own is a marker. */
static OpPprof__Line *make_line(struct encoder *encoder, op_id function, const char *marker,
				const char *file, unsigned number)
{
	const struct op_function *named = op_names_function(encoder->report->names, function);
	struct message_key key = { function, (uint64_t)add_text(encoder, marker ? marker : file) };
	OpPprof__Line *line = make_message(encoder, &op_pprof__line__descriptor);
	op_id id;
	OpPprof__Function *message = message_for(encoder, &encoder->functions, key,
						 &op_pprof__function__descriptor, &id);

	if (!message->id) {
		OP_AUTO_FREE char *name = op_frame_name(encoder->report, function);

		message->id = id;
		message->name = add_text(encoder, marker ? marker : name);
		message->system_name = add_text(encoder, named->name);
		message->filename = add_text(encoder, file);
		if (file && named->file && strcmp(file, named->file) == 0)
			message->start_line = named->line;
	}
	line->function_id = id;
	line->line = number;
	return line;
}

static void describe_place(struct encoder *encoder, OpPprof__Location *location, op_id image,
			   struct op_fileoff offset)
{
	const struct op_place *place = op_names_place(encoder->report->names, image, offset);
	OpPprof__Mapping *mapping = mapping_of(encoder, image);
	const char *file = place->file;
	unsigned line = place->line;

	cover(mapping, place, offset);
	location->mapping_id = mapping->id;
	location->address = place->address.v;
	location->line = make(encoder, place->inlined_count + 1, sizeof(*location->line));
	for (unsigned i = 0; i < place->inlined_count; i++) {
		location->line[location->n_line++] =
			make_line(encoder, place->inlined[i].function, NULL, file, line);
		file = place->inlined[i].call_file;
		line = place->inlined[i].call_line;
	}
	location->line[location->n_line++] = make_line(encoder, place->function, NULL, file, line);
}

static op_id location_of(struct encoder *encoder, op_id image, struct op_fileoff offset)
{
	op_id id;
	OpPprof__Location *location =
		message_for(encoder, &encoder->locations, (struct message_key){ image, offset.v },
			    &op_pprof__location__descriptor, &id);

	if (!location->id)
		describe_place(encoder, location, image, offset);
	location->id = id;
	return id;
}

static op_id truncated_location(struct encoder *encoder)
{
	op_id id;
	OpPprof__Location *location =
		message_for(encoder, &encoder->locations, (struct message_key){ UINT64_MAX, 0 },
			    &op_pprof__location__descriptor, &id);

	if (!location->id) {
		location->id = id;
		location->line = make(encoder, 1, sizeof(*location->line));
		location->line[location->n_line++] = make_line(encoder, 0, OP_TRUNCATED, NULL, 0);
	}
	return id;
}

static void add_stack(struct encoder *encoder, OpPprof__Sample *sample,
		      const struct op_count_key *key)
{
	size_t depth = 1;

	for (op_id at = key->stack; at; at = op_frame_at(encoder->profile, at)->caller)
		depth++;
	sample->location_id = make(encoder, depth, sizeof(*sample->location_id));
	sample->location_id[sample->n_location_id++] =
		location_of(encoder, key->image, key->offset);
	for (op_id at = key->stack; at; at = op_frame_at(encoder->profile, at)->caller) {
		const struct op_frame_row *frame = op_frame_at(encoder->profile, at);

		if (frame->caller || frame->image)
			sample->location_id[sample->n_location_id++] =
				location_of(encoder, frame->image, frame->offset);
		else if (frame->offset.v != OP_STACK_WHOLE)
			sample->location_id[sample->n_location_id++] = truncated_location(encoder);
	}
}

static OpPprof__Label *label_of(struct encoder *encoder, const char *name, op_id value)
{
	struct message_key key = { (uint64_t)add_text(encoder, name),
				   (uint64_t)add_string(encoder, value) };
	op_id id;
	OpPprof__Label *label =
		message_for(encoder, &encoder->labels, key, &op_pprof__label__descriptor, &id);

	label->key = (int64_t)key.first;
	label->str = (int64_t)key.second;
	return label;
}

static void add_labels(struct encoder *encoder, OpPprof__Sample *sample,
		       const struct op_count_key *key)
{
	const struct op_profile *profile = encoder->profile;
	op_id host = op_slice_at(profile, key->slice)->host;
	size_t count = 2;

	for (op_id at = key->labels; at; at = op_label_at(profile, at)->rest)
		count++;
	sample->label = make(encoder, count, sizeof(*sample->label));
	sample->label[sample->n_label++] =
		label_of(encoder, "app", op_image_at(profile, key->app)->path);
	if (host && !op_label_value(profile, key->labels, "host"))
		sample->label[sample->n_label++] = label_of(encoder, "host", host);
	for (op_id at = key->labels; at; at = op_label_at(profile, at)->rest) {
		const struct op_label_row *label = op_label_at(profile, at);

		sample->label[sample->n_label++] =
			label_of(encoder, op_text(profile, label->key), label->value);
	}
}

static OpPprof__Sample *make_sample(struct encoder *encoder, const struct op_count_row *count)
{
	OpPprof__Sample *sample = make_message(encoder, &op_pprof__sample__descriptor);

	sample->value = make(encoder, 2, sizeof(*sample->value));
	sample->value[sample->n_value++] = (int64_t)count->samples;
	sample->value[sample->n_value++] = (int64_t)count->weight;
	add_stack(encoder, sample, &count->key);
	add_labels(encoder, sample, &count->key);
	return sample;
}

static OpPprof__ValueType *make_type(struct encoder *encoder, const char *name, const char *unit)
{
	OpPprof__ValueType *type = make_message(encoder, &op_pprof__value_type__descriptor);

	type->type = add_text(encoder, name);
	type->unit = add_text(encoder, unit);
	return type;
}

static void describe_event(struct encoder *encoder, OpPprof__Profile *message)
{
	const struct op_report *report = encoder->report;
	op_id event = op_sole_event(report);
	const char *name = op_event_title(encoder->profile, event);
	struct op_amount total = op_report_total(report, event);

	/* Viewers know CPU time by this name. */
	if (strcmp(name, "cpu-clock") == 0 || strcmp(name, "task-clock") == 0)
		name = "cpu";
	message->period_type = make_type(
		encoder, name, op_event_is_time(encoder->profile, event) ? "nanoseconds" : "count");
	message->period = total.samples ? (int64_t)(total.weight / total.samples) : 0;
	message->sample_type = make(encoder, 2, sizeof(*message->sample_type));
	message->sample_type[message->n_sample_type++] = make_type(encoder, "samples", "count");
	message->sample_type[message->n_sample_type++] = message->period_type;
	message->default_sample_type = message->period_type->type;
	message->time_nanos = report->from;
	message->duration_nanos = report->to - report->from;
	message->comment = make(encoder, report->notes->count, sizeof(*message->comment));
	for (size_t i = 0; i < report->notes->count; i++)
		message->comment[message->n_comment++] = add_text(encoder, report->notes->at[i]);
}

static void add_tables(struct encoder *encoder, OpPprof__Profile *message)
{
	size_t strings = encoder->strings.table.count + 1;

	message->mapping = all_messages(encoder, &encoder->mappings, &message->n_mapping);
	message->location = all_messages(encoder, &encoder->locations, &message->n_location);
	message->function = all_messages(encoder, &encoder->functions, &message->n_function);
	message->string_table = make(encoder, strings, sizeof(*message->string_table));
	for (op_id id = 0; id < strings; id++)
		message->string_table[id] = (char *)op_strings_text(&encoder->strings, id);
	message->n_string_table = strings;
}

/* pprof takes the first mapping for the program. */
static void map_main_program(struct encoder *encoder, const op_id *counts, size_t count_count)
{
	const struct op_profile *profile = encoder->profile;
	OP_AUTO_FREE uint64_t *weights = op_alloc(profile->images.count + 1, sizeof(*weights));
	op_id heaviest = 0;

	for (size_t i = 0; i < count_count; i++) {
		const struct op_count_row *count = op_count_at(profile, counts ? counts[i] : i + 1);

		weights[count->key.app] += count->weight;
		if (weights[count->key.app] > weights[heaviest])
			heaviest = count->key.app;
	}
	if (heaviest)
		mapping_of(encoder, heaviest);
}

void op_pprof_encode(const struct op_report *report, const op_id *counts, size_t count_count,
		     struct op_buffer *out)
{
	struct encoder encoder = { .report = report, .profile = report->profile };
	struct op_table *tables[] = { &encoder.mappings, &encoder.functions, &encoder.locations,
				      &encoder.labels };
	OpPprof__Profile message = OP_PPROF__PROFILE__INIT;

	obstack_init(&encoder.memory);
	op_strings_init(&encoder.strings);
	for (size_t i = 0; i < OP_LENGTH(tables); i++)
		op_table_init(tables[i], sizeof(struct message_row), sizeof(struct message_key));

	message.n_sample = counts ? count_count : report->profile->counts.count;
	message.sample = make(&encoder, message.n_sample, sizeof(*message.sample));
	map_main_program(&encoder, counts, message.n_sample);
	for (size_t i = 0; i < message.n_sample; i++)
		message.sample[i] = make_sample(
			&encoder, op_count_at(report->profile, counts ? counts[i] : i + 1));
	describe_event(&encoder, &message);
	add_tables(&encoder, &message);
	op_pprof__profile__pack(&message,
				op_put_space(out, op_pprof__profile__get_packed_size(&message)));

	for (size_t i = 0; i < OP_LENGTH(tables); i++)
		op_table_free(tables[i]);
	op_strings_free(&encoder.strings);
	obstack_free(&encoder.memory, NULL);
}
