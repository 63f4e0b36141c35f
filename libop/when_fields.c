/* Taking dates, times and zones from text, in any order. */
#include "libop/when_fields.h"

#include <ctype.h>
#include <string.h>

#include "libop/clock.h"
#include "libop/memory.h"
#include "libop/text.h"

static const char *const months[] = { "january",   "february", "march",	   "april",
				      "may",	   "june",     "july",	   "august",
				      "september", "october",  "november", "december" };
static const char *const weekdays[] = { "sunday",   "monday", "tuesday", "wednesday",
					"thursday", "friday", "saturday" };

/* Takes from `least` to `most` digits, and no more may follow. */
static bool take_digits(const char **text, size_t least, size_t most, int *value)
{
	size_t count = strspn(*text, "0123456789");

	if (count < least || count > most)
		return false;
	*value = (int)strtol(*text, NULL, 10);
	*text += count;
	return true;
}

static bool take(const char **text, const char *word)
{
	bool found = op_starts_with(*text, word);

	*text += found ? strlen(word) : 0;
	return found;
}

int64_t op_take_fraction(const char **text)
{
	int64_t fraction = 0, unit = OP_SECOND;

	if ((**text == '.' || **text == ',') && isdigit((unsigned char)(*text)[1]))
		for (++*text; isdigit((unsigned char)**text); ++*text)
			fraction += (unit /= 10) * (**text - '0');
	return fraction;
}

static bool set_once(int *field, int value)
{
	bool first = *field == OP_UNSET;

	*field = value;
	return first;
}

static bool set_date(struct op_when_fields *fields, int year, int month, int day)
{
	return set_once(&fields->year, year) && set_once(&fields->month, month) &&
	       set_once(&fields->day, day);
}

static bool take_numeric_date(const char **text, struct op_when_fields *fields)
{
	int a, b, c = OP_UNSET;

	if (take_digits(text, 8, 8, &a))
		return set_date(fields, a / 10000, a / 100 % 100, a % 100);

	bool year_first = take_digits(text, 4, 4, &a);

	if ((!year_first && !take_digits(text, 1, 2, &a)) || !**text || !strchr("-/.", **text))
		return false;

	char mark[2] = { *(*text)++, 0 };

	if (!take_digits(text, 1, 2, &b) ||
	    (take(text, mark) && !take_digits(text, year_first ? 1 : 2, year_first ? 2 : 4, &c) &&
	     mark[0] != '.'))
		return false;
	if (year_first)
		return c != OP_UNSET && set_date(fields, a, b, c);
	/* Day and month can be told apart only by their sizes; a short year, not at all. */
	fields->ambiguous = (a <= 12 && b <= 12 && a != b) || (c != OP_UNSET && c < 100);
	return set_date(fields, c, OP_MIN(a, b), OP_MAX(a, b));
}

static bool set_time(struct op_when_fields *fields, int hour, int minute, int second,
		     int64_t fraction)
{
	bool first = fields->time_of_day == OP_UNSET;

	fields->time_of_day = hour * OP_HOUR + minute * OP_MINUTE + second * OP_SECOND + fraction;
	return first && minute < 60 && second <= 60 && fields->time_of_day <= OP_DAY;
}

static bool take_time(const char **text, struct op_when_fields *fields)
{
	int hour, minute = 0, second = 0;
	bool marked = take(text, "t");

	if (marked && take_digits(text, 6, 6, &hour))
		return set_time(fields, hour / 10000, hour / 100 % 100, hour % 100,
				op_take_fraction(text));
	if (marked && take_digits(text, 4, 4, &hour))
		return set_time(fields, hour / 100, hour % 100, 0, 0);
	if (!take_digits(text, 1, 2, &hour))
		return false;

	bool colon = take(text, ":");

	if (colon && (!take_digits(text, 2, 2, &minute) ||
		      (take(text, ":") && !take_digits(text, 2, 2, &second))))
		return false;

	int64_t fraction = colon ? op_take_fraction(text) : 0;

	*text += strspn(*text, " ");

	bool am = take(text, "am") || take(text, "a.m."),
	     pm = take(text, "pm") || take(text, "p.m.");

	if (am || pm)
		return hour >= 1 && hour <= 12 &&
		       set_time(fields, hour % 12 + (pm ? 12 : 0), minute, second, fraction);
	return (colon || marked) && set_time(fields, hour, minute, second, fraction);
}

static bool take_offset(const char **text, struct op_when_fields *fields)
{
	int sign = take(text, "+") ? 1 : take(text, "-") ? -1 : 0, hours, minutes = 0;

	if (!sign || fields->time_of_day == OP_UNSET)
		return false;
	if (take_digits(text, 4, 4, &hours)) {
		minutes = hours % 100;
		hours /= 100;
	} else if (!take_digits(text, 1, 2, &hours) ||
		   (take(text, ":") && !take_digits(text, 2, 2, &minutes))) {
		return false;
	}
	fields->has_offset = true;
	fields->offset = sign * (hours * 3600 + minutes * 60);
	return hours < 24 && minutes < 60;
}

/* The day or the year that goes with a month's name. */
static bool take_lone_number(const char **text, struct op_when_fields *fields)
{
	int number;

	if (take_digits(text, 4, 4, &number))
		return set_once(&fields->year, number);
	if (!take_digits(text, 1, 2, &number))
		return false;
	(void)(take(text, "st") || take(text, "nd") || take(text, "rd") || take(text, "th") ||
	       take(text, "."));
	return set_once(&fields->day, number);
}

static int position_of(const char *word, const char *const *names, size_t count)
{
	for (size_t i = 0; strlen(word) >= 3 && i < count; i++)
		if (op_starts_with(names[i], word))
			return (int)i;
	return OP_UNSET;
}

static bool take_word(const char **text, struct op_when_fields *fields)
{
	char word[sizeof(fields->zone)] = "";
	size_t length = strspn(*text, "abcdefghijklmnopqrstuvwxyz");

	if (!length || length >= sizeof(word))
		return false;
	memcpy(word, *text, length);
	*text += length;

	int month = position_of(word, months, OP_LENGTH(months));
	int weekday = position_of(word, weekdays, OP_LENGTH(weekdays));

	if (month != OP_UNSET)
		return set_once(&fields->month, month + 1);
	if (weekday != OP_UNSET)
		return set_once(&fields->weekday, weekday);
	if (!strcmp(word, "today") || !strcmp(word, "yesterday"))
		return set_once(&fields->days_ago, word[0] == 'y');
	if (!strcmp(word, "noon") || !strcmp(word, "midnight"))
		return set_time(fields, word[0] == 'n' ? 12 : 0, 0, 0, 0);
	if (!strcmp(word, "z") || !strcmp(word, "utc") || !strcmp(word, "gmt"))
		return fields->has_offset = true;
	if (!strcmp(word, "last"))
		return fields->last = true;
	if (!strcmp(word, "at"))
		return true;
	if (fields->zone[0] || fields->time_of_day == OP_UNSET)
		return false;
	memcpy(fields->zone, word, sizeof(word));
	return true;
}

static bool take_any(const char **text, struct op_when_fields *fields)
{
	static bool (*const takers[])(const char **, struct op_when_fields *) = {
		take_numeric_date, take_time, take_offset, take_lone_number, take_word
	};

	for (size_t i = 0; i < OP_LENGTH(takers); i++) {
		struct op_when_fields trial = *fields;
		const char *rest = *text;

		if (takers[i](&rest, &trial)) {
			*fields = trial;
			*text = rest;
			return true;
		}
	}
	return false;
}

bool op_names_a_day(const struct op_when_fields *fields)
{
	return fields->month != OP_UNSET || fields->weekday != OP_UNSET ||
	       fields->days_ago != OP_UNSET;
}

bool op_parse_when_fields(const char *text, struct op_when_fields *fields)
{
	*fields = (struct op_when_fields){ OP_UNSET, OP_UNSET, OP_UNSET,     OP_UNSET,
					   OP_UNSET, OP_UNSET, .last = false };
	while (*(text += strspn(text, " \t,_")))
		if (!take_any(&text, fields))
			return false;
	if ((fields->month == OP_UNSET) != (fields->day == OP_UNSET) ||
	    (fields->year != OP_UNSET && fields->month == OP_UNSET) ||
	    (fields->days_ago != OP_UNSET &&
	     (fields->month != OP_UNSET || fields->weekday != OP_UNSET)) ||
	    (fields->last && fields->weekday == OP_UNSET))
		return false;
	return op_names_a_day(fields) || fields->time_of_day != OP_UNSET;
}
