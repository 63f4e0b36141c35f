/* The tables of a pprof message while it is being built. */
#pragma once

#include <obstack.h>

#include "report/format/pprof/pprof.pb-c.h"
#include "report/group/calltree.h"

/* A row's number in its table is its message's id. */
struct op_pprof_row {
	struct op_pprof_key {
		uint64_t first, second;
	} key;
	void *message;
};

struct op_pprof_encoder {
	const struct op_report *report;
	const struct op_profile *profile;
	struct obstack memory;
	struct op_strings strings;
	struct op_table mappings;  /* by image */
	struct op_table functions; /* by function and file */
	struct op_table locations; /* by image and offset */
	struct op_table labels;	   /* by key and value */
};

void op_pprof_encoder_init(struct op_pprof_encoder *encoder, const struct op_report *report);
/* Frees every message too. */
void op_pprof_encoder_free(struct op_pprof_encoder *encoder);

/* An array, not filled in. */
void *op_pprof_make(struct op_pprof_encoder *encoder, size_t count, size_t size);
void *op_pprof_make_message(struct op_pprof_encoder *encoder,
			    const ProtobufCMessageDescriptor *type);
/* Finds a message, or makes an empty one. */
void *op_pprof_message_for(struct op_pprof_encoder *encoder, struct op_table *table,
			   struct op_pprof_key key, const ProtobufCMessageDescriptor *type,
			   op_id *id);
/* An array of pointers. */
void *op_pprof_all_messages(struct op_pprof_encoder *encoder, const struct op_table *table,
			    size_t *count);
/* Each gives an index in the string table, for a text or for a string of the profile. */
int64_t op_pprof_add_text(struct op_pprof_encoder *encoder, const char *text);
int64_t op_pprof_add_string(struct op_pprof_encoder *encoder, op_id string);

/* locations.c */
OpPprof__Mapping *op_pprof_mapping_of(struct op_pprof_encoder *encoder, op_id image);
void op_pprof_add_stack(struct op_pprof_encoder *encoder, OpPprof__Sample *sample,
			const struct op_count_key *key);
