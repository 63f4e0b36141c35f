/* A date and a time of day as they were typed, with whatever was left out. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define OP_UNSET (-1)

struct op_when_fields {
	int year, month, day, weekday, days_ago; /* each may be OP_UNSET */
	int64_t time_of_day;			 /* nanoseconds, or OP_UNSET */
	bool last, has_offset, ambiguous;
	int offset;    /* seconds east of UTC */
	char zone[12]; /* an abbreviation, in lower case */
};

/* `text` is in lower case. */
bool op_parse_when_fields(const char *text, struct op_when_fields *fields);
bool op_names_a_day(const struct op_when_fields *fields);
/* Steps over a decimal fraction of a second, if there is one, and gives its nanoseconds. */
int64_t op_take_fraction(const char **text);
