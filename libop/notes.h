/* Things that the user should be told, though the work goes on. */
#pragma once

#include "libop/memory.h"

/* In order of arrival, each text once. Zero is empty. */
struct op_notes {
	char **at;
	size_t count, room;
};

void op_note(struct op_notes *notes, const char *format, ...) OP_PRINTF(2, 3);
void op_notes_add_all(struct op_notes *notes, const struct op_notes *more);
/* One line each, "PROGRAM: TEXT", with control characters escaped. */
void op_notes_print(FILE *out, const char *program, const struct op_notes *notes);
void op_notes_free(struct op_notes *notes);

#define OP_AUTO_NOTES OP_CLEANUP(op_notes_free)
