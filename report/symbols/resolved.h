/* The inside of struct op_names, and the messages that fill it. Private to report/. */
#pragma once

#include "report/symbols/code.h"

/* A child sends records, each a u8 tag and then varints and strings. It numbers the functions and
 * the files that it defines from 1, and the addresses asked about from 0. */
enum op_answer {
	OP_ANSWER_NOTE,	    /* text */
	OP_ANSWER_BASIS,    /* enum op_basis, size of an address */
	OP_ANSWER_FILE,	    /* path */
	OP_ANSWER_FUNCTION, /* kind, start, size, name, demangled name or "" */
	OP_ANSWER_PLACE,    /* question, address, function */
	OP_ANSWER_VARIABLE, /* question, text */
	OP_ANSWER_OPENING,  /* function, file, line */
	OP_ANSWER_LINE,	    /* question, file, line, count, and per frame: function, file, line */
};

struct op_question {
	struct op_fileoff offset;
	op_id image;
	uint32_t data; /* 1 for a variable */
};

struct op_answer_row {
	struct op_question key;
	struct op_place place;
	const char *variable;
};

struct op_asked {
	struct op_fileoff offset;
	op_id row; /* of `answers` */
	bool data;
};

struct op_image_names {
	op_id image;
	OP_ARRAY(struct op_asked) questions; /* by offset */
	OP_ARRAY(op_id) functions;	     /* by the child's numbers, less 1 */
	OP_ARRAY(const char *) files;
	enum op_basis basis;
	unsigned address_size;
	bool skipped;
	bool named; /* the child got as far as the names */
};

struct op_names {
	const struct op_profile *profile;
	struct op_search search;
	enum op_demangling demangling;
	bool lines, inlines, progress;
	struct op_table answers; /* op_answer_row */
	op_id *answer_of_count, counts_asked;
	OP_ARRAY(struct op_function) functions;
	struct op_strings texts;
	struct op_image_names *images; /* by the profile's ids */
	op_id image_count;
};

/* In questions.c. Fills in `answers`, without names, and each image's questions. */
void op_collect_questions(struct op_names *names);
/* In answer.c: the child's work. */
void op_answer_questions(const struct op_names *names, const struct op_image_names *image,
			 struct op_job *job);
/* In take_answers.c: the parent's. False for a message that makes no sense. */
bool op_take_answers(struct op_names *names, struct op_image_names *image,
		     struct op_cursor *message, struct op_notes *notes);
/* In names.c. Copies the function's texts, and gives it a label. */
op_id op_names_add_function(struct op_names *names, struct op_function function);
const char *op_names_keep_text(struct op_names *names, const char *text);
/* Whether the user asked for this image to have no names. */
bool op_names_is_bucket(const struct op_profile *profile, op_id image);
