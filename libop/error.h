/* Errors as values: the code that fails says why and what would help, and only main prints. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

#define OP_PRINTF(format_at, first_at) __attribute__((format(printf, format_at, first_at)))

struct op_err {
	int errnum;	  /* 0 when no system call failed */
	char cause[1024]; /* ends with the text of errnum, if any */
	char remedy[512];
};

void op_err_set(struct op_err *err, int errnum, const char *remedy, const char *format, ...)
	OP_PRINTF(4, 5);

/* Fills in err, and is false. A macro, so that the compiler and analysers see the value. */
#define op_fail(...) (op_err_set(__VA_ARGS__), op_false())

static inline bool op_false(void)
{
	return false;
}

/* Replaces the remedy, for one that needs formatting or that a caller knows better. */
void op_err_remedy(struct op_err *err, const char *format, ...) OP_PRINTF(2, 3);

/* Prints "PROGRAM: CAUSE; REMEDY" as one line, with control characters escaped. */
void op_err_print(FILE *out, const char *program, const struct op_err *err);
