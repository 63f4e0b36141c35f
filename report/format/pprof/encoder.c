/* Memory, strings and shared messages for the pprof encoder. */
#include "report/format/pprof/encoder.h"

#include "libop/text.h"

static void *alloc_chunk(size_t size)
{
	return op_realloc(NULL, size, 1);
}

#define obstack_chunk_alloc alloc_chunk
#define obstack_chunk_free free

void op_pprof_encoder_init(struct op_pprof_encoder *encoder, const struct op_report *report)
{
	struct op_table *tables[] = { &encoder->mappings, &encoder->functions, &encoder->locations,
				      &encoder->labels };

	*encoder = (struct op_pprof_encoder){ .report = report, .profile = report->profile };
	obstack_init(&encoder->memory);
	op_strings_init(&encoder->strings);
	for (size_t i = 0; i < OP_LENGTH(tables); i++)
		op_table_init(tables[i], sizeof(struct op_pprof_row), sizeof(struct op_pprof_key));
}

void op_pprof_encoder_free(struct op_pprof_encoder *encoder)
{
	op_table_free(&encoder->mappings);
	op_table_free(&encoder->functions);
	op_table_free(&encoder->locations);
	op_table_free(&encoder->labels);
	op_strings_free(&encoder->strings);
	obstack_free(&encoder->memory, NULL);
}

/* glibc's macro aligns by adding to a null pointer. */
__attribute__((no_sanitize("pointer-overflow"))) void *
op_pprof_make(struct op_pprof_encoder *encoder, size_t count, size_t size)
{
	return obstack_alloc(&encoder->memory, count * size);
}

void *op_pprof_make_message(struct op_pprof_encoder *encoder,
			    const ProtobufCMessageDescriptor *type)
{
	void *message = op_pprof_make(encoder, 1, type->sizeof_message);

	protobuf_c_message_init(type, message);
	return message;
}

void *op_pprof_message_for(struct op_pprof_encoder *encoder, struct op_table *table,
			   struct op_pprof_key key, const ProtobufCMessageDescriptor *type,
			   op_id *id)
{
	struct op_pprof_row *row = op_table_row(table, *id = op_table_add(table, &key));

	if (!row->message)
		row->message = op_pprof_make_message(encoder, type);
	return row->message;
}

void *op_pprof_all_messages(struct op_pprof_encoder *encoder, const struct op_table *table,
			    size_t *count)
{
	void **messages = op_pprof_make(encoder, table->count, sizeof(*messages));

	OP_EACH(id, table)
		messages[id - 1] = ((struct op_pprof_row *)op_table_row(table, id))->message;
	*count = table->count;
	return messages;
}

int64_t op_pprof_add_text(struct op_pprof_encoder *encoder, const char *text)
{
	OP_AUTO_FREE char *printable = op_printable(text ? text : "");

	return op_strings_add(&encoder->strings, printable);
}

int64_t op_pprof_add_string(struct op_pprof_encoder *encoder, op_id string)
{
	return op_pprof_add_text(encoder, op_text(encoder->profile, string));
}
