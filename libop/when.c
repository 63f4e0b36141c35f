/* Parsing a moment into the fields that were given, then finding the time that has them. */
#include "libop/when.h"

#include <ctype.h>
#include <string.h>
#include <time.h>

#include "libop/clock.h"
#include "libop/memory.h"

#define SPELLINGS \
	"write it as 10m, 03:15, \"yesterday 03:15\", \"2026-12-25 03:15\" or @EPOCH-SECONDS"
#define FIRST_YEAR 1970
#define LAST_YEAR 2100
/* From one 29 February to the next, at most. */
#define LONGEST_SEARCH_DAYS (8 * 366)
#define UNSET (-1)

struct fields {
	int year, month, day, weekday, days_ago; /* each may be UNSET */
	int64_t time_of_day;			 /* nanoseconds, or UNSET */
	bool last, has_offset, ambiguous;
	int offset;    /* seconds east of UTC */
	char zone[12]; /* an abbreviation, in lower case */
};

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

static int64_t take_fraction(const char **text)
{
	int64_t fraction = 0, unit = OP_SECOND;

	if ((**text == '.' || **text == ',') && isdigit((unsigned char)(*text)[1]))
		for (++*text; isdigit((unsigned char)**text); ++*text)
			fraction += (unit /= 10) * (**text - '0');
	return fraction;
}

static bool set_once(int *field, int value)
{
	bool first = *field == UNSET;

	*field = value;
	return first;
}

static bool set_date(struct fields *fields, int year, int month, int day)
{
	return set_once(&fields->year, year) && set_once(&fields->month, month) &&
	       set_once(&fields->day, day);
}

static bool take_numeric_date(const char **text, struct fields *fields)
{
	int a, b, c = UNSET;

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
		return c != UNSET && set_date(fields, a, b, c);
	/* Day and month can be told apart only by their sizes; a short year, not at all. */
	fields->ambiguous = (a <= 12 && b <= 12 && a != b) || (c != UNSET && c < 100);
	return set_date(fields, c, OP_MIN(a, b), OP_MAX(a, b));
}

static bool set_time(struct fields *fields, int hour, int minute, int second, int64_t fraction)
{
	bool first = fields->time_of_day == UNSET;

	fields->time_of_day = hour * OP_HOUR + minute * OP_MINUTE + second * OP_SECOND + fraction;
	return first && minute < 60 && second <= 60 && fields->time_of_day <= OP_DAY;
}

static bool take_time(const char **text, struct fields *fields)
{
	int hour, minute = 0, second = 0;
	bool marked = take(text, "t");

	if (marked && take_digits(text, 6, 6, &hour))
		return set_time(fields, hour / 10000, hour / 100 % 100, hour % 100,
				take_fraction(text));
	if (marked && take_digits(text, 4, 4, &hour))
		return set_time(fields, hour / 100, hour % 100, 0, 0);
	if (!take_digits(text, 1, 2, &hour))
		return false;

	bool colon = take(text, ":");

	if (colon && (!take_digits(text, 2, 2, &minute) ||
		      (take(text, ":") && !take_digits(text, 2, 2, &second))))
		return false;

	int64_t fraction = colon ? take_fraction(text) : 0;

	*text += strspn(*text, " ");

	bool am = take(text, "am") || take(text, "a.m."),
	     pm = take(text, "pm") || take(text, "p.m.");

	if (am || pm)
		return hour >= 1 && hour <= 12 &&
		       set_time(fields, hour % 12 + (pm ? 12 : 0), minute, second, fraction);
	return (colon || marked) && set_time(fields, hour, minute, second, fraction);
}

static bool take_offset(const char **text, struct fields *fields)
{
	int sign = take(text, "+") ? 1 : take(text, "-") ? -1 : 0, hours, minutes = 0;

	if (!sign || fields->time_of_day == UNSET)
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
static bool take_lone_number(const char **text, struct fields *fields)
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
	return UNSET;
}

static bool take_word(const char **text, struct fields *fields)
{
	char word[sizeof(fields->zone)] = "";
	size_t length = strspn(*text, "abcdefghijklmnopqrstuvwxyz");

	if (!length || length >= sizeof(word))
		return false;
	memcpy(word, *text, length);
	*text += length;

	int month = position_of(word, months, OP_LENGTH(months));
	int weekday = position_of(word, weekdays, OP_LENGTH(weekdays));

	if (month != UNSET)
		return set_once(&fields->month, month + 1);
	if (weekday != UNSET)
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
	if (fields->zone[0] || fields->time_of_day == UNSET)
		return false;
	memcpy(fields->zone, word, sizeof(word));
	return true;
}

static bool take_any(const char **text, struct fields *fields)
{
	static bool (*const takers[])(const char **, struct fields *) = {
		take_numeric_date, take_time, take_offset, take_lone_number, take_word
	};

	for (size_t i = 0; i < OP_LENGTH(takers); i++) {
		struct fields trial = *fields;
		const char *rest = *text;

		if (takers[i](&rest, &trial)) {
			*fields = trial;
			*text = rest;
			return true;
		}
	}
	return false;
}

static bool names_a_day(const struct fields *fields)
{
	return fields->month != UNSET || fields->weekday != UNSET || fields->days_ago != UNSET;
}

static bool parse_fields(const char *text, struct fields *fields)
{
	*fields = (struct fields){ UNSET, UNSET, UNSET, UNSET, UNSET, UNSET, .last = false };
	while (*(text += strspn(text, " \t,_")))
		if (!take_any(&text, fields))
			return false;
	if ((fields->month == UNSET) != (fields->day == UNSET) ||
	    (fields->year != UNSET && fields->month == UNSET) ||
	    (fields->days_ago != UNSET && (fields->month != UNSET || fields->weekday != UNSET)) ||
	    (fields->last && fields->weekday == UNSET))
		return false;
	return names_a_day(fields) || fields->time_of_day != UNSET;
}

/* A clock's reading at `time`, as if that were UTC. */
static time_t reading_at(const struct fields *fields, time_t time, struct tm *local)
{
	localtime_r(&time, local);
	return time + (fields->has_offset ? fields->offset : local->tm_gmtoff);
}

/* The times at which the clock shows `reading`: none, one or two, around daylight saving. */
static size_t times_showing(const struct fields *fields, time_t reading, time_t times[2])
{
	size_t count = 0;
	struct tm local;

	for (time_t near = reading - 86400; near <= reading + 86400; near += 2 * 86400L) {
		time_t time = reading - (reading_at(fields, near, &local) - near);

		if (reading_at(fields, time, &local) == reading && (!count || times[0] != time) &&
		    (!fields->zone[0] || !strcasecmp(fields->zone, local.tm_zone)))
			times[count++] = time;
	}
	return count;
}

static bool day_matches(const struct fields *fields, time_t midnight)
{
	struct tm date;

	gmtime_r(&midnight, &date);
	return fields->month != UNSET
		       ? date.tm_mon + 1 == fields->month && date.tm_mday == fields->day
		       : fields->weekday == UNSET || date.tm_wday == fields->weekday;
}

/* The midnight, as a reading, of the day that is meant. `after` turns the search forward. */
static bool find_day(const struct fields *fields, int64_t now, int64_t after, time_t *midnight)
{
	struct tm local;
	time_t reading = reading_at(fields, (after ? after : now) / OP_SECOND, &local);
	time_t second = OP_MAX(fields->time_of_day, 0) / OP_SECOND;

	*midnight = reading - reading % 86400;
	if (fields->year != UNSET) {
		*midnight = timegm(&(struct tm){ .tm_year = fields->year - 1900,
						 .tm_mon = fields->month - 1,
						 .tm_mday = fields->day });
		return fields->year >= FIRST_YEAR && fields->year <= LAST_YEAR &&
		       day_matches(fields, *midnight);
	}
	if (fields->days_ago != UNSET || after) {
		/* Tomorrow is not meant while it is still to come. */
		bool tomorrow = *midnight + second <= reading &&
				*midnight + 86400 <= reading_at(fields, now / OP_SECOND, &local);

		*midnight += after ? tomorrow * 86400L : -fields->days_ago * 86400L;
		return true;
	}
	if (fields->last || (fields->month == UNSET && *midnight + second > reading))
		*midnight -= 86400;
	for (int days = 0; days < LONGEST_SEARCH_DAYS; days++, *midnight -= 86400)
		if (day_matches(fields, *midnight))
			return true;
	return false;
}

static bool resolve(const char *text, const struct fields *fields, int64_t now, int64_t after,
		    int64_t *when, struct op_err *err)
{
	int64_t time_of_day = OP_MAX(fields->time_of_day, 0);
	time_t midnight, times[2];

	tzset();
	if (fields->ambiguous)
		return op_fail(err, 0, "write it year first, as in 2026-12-25",
			       "the date in \"%s\" is ambiguous", text);
	if (!find_day(fields, now, names_a_day(fields) ? 0 : after, &midnight))
		return op_fail(err, 0, SPELLINGS, "\"%s\" is no date from %d to %d", text,
			       FIRST_YEAR, LAST_YEAR);

	size_t count = times_showing(fields, midnight + time_of_day / OP_SECOND, times);

	/* Where the clocks change at midnight, a day still has a start. */
	if (fields->time_of_day == UNSET)
		count = count || times_showing(fields, midnight + 3600, times);
	if (!count && fields->zone[0])
		return op_fail(err, 0, "leave the zone out, or write an offset such as +01:00",
			       "\"%s\" is not the local time zone at \"%s\"", fields->zone, text);
	if (!count)
		return op_fail(err, 0, "choose a time before or after the change",
			       "there was no \"%s\" here, because the clocks went forward", text);
	if (count > 1) {
		op_err_set(err, 0, NULL, "\"%s\" is ambiguous, because the clocks went back", text);
		op_err_remedy(err, "write \"%s\" or \"%s\"",
			      op_local_text(times[0] * OP_SECOND).text,
			      op_local_text(times[1] * OP_SECOND).text);
		return false;
	}
	*when = times[0] * OP_SECOND + time_of_day % OP_SECOND;
	return true;
}

static bool parse_epoch(const char *text, int64_t *when)
{
	size_t digits = strspn(text, "0123456789");
	int64_t seconds = digits && digits <= 10 ? strtoll(text, NULL, 10) : -1;

	if (seconds < 0 || seconds > UINT32_MAX)
		return false;
	text += digits;
	*when = seconds * OP_SECOND + take_fraction(&text);
	return !*text;
}

static bool parse_ago(char *text, int64_t now, int64_t *when)
{
	OP_AUTO_FREE char *copy = op_strdup(text);
	const char *rest = copy;
	uint64_t duration = 0;

	if (op_ends_with(copy, "ago"))
		copy[strlen(copy) - 3] = 0;
	if (!take(&rest, "now") || *rest) {
		(void)(take(&rest, "-") || take(&rest, "last "));
		/* A bare number could as well be an hour, a year or an epoch. */
		if (!strpbrk(rest, "smhdw") || !op_parse_duration(rest, &duration))
			return false;
	}
	*when = now - (int64_t)OP_MIN(duration, (uint64_t)now);
	return true;
}

static bool parse(const char *typed, int64_t now, int64_t after, int64_t *when, struct op_err *err)
{
	OP_AUTO_FREE char *copy = op_strdup(typed);
	char *text = op_trim(copy);
	struct fields fields;

	for (char *at = text; *at; at++)
		*at = (char)tolower((unsigned char)*at);
	if (!(text[0] == '@' ? parse_epoch(text + 1, when) : parse_ago(text, now, when))) {
		if (!parse_fields(text, &fields))
			return op_fail(err, 0, SPELLINGS, "cannot tell when \"%.200s\" is", typed);
		if (!resolve(typed, &fields, now, after, when, err))
			return false;
	}
	*when = OP_MAX(*when, 1);
	return true;
}

bool op_parse_when(const char *text, int64_t now, int64_t *when, struct op_err *err)
{
	return parse(text, now, 0, when, err);
}

bool op_parse_stretch(const char *since_text, const char *until_text, int64_t now, int64_t *since,
		      int64_t *until, struct op_err *err)
{
	*since = *until = 0;
	if ((since_text && !parse(since_text, now, 0, since, err)) ||
	    (until_text && !parse(until_text, now, *since, until, err)))
		return false;
	if (*since && *until && *until <= *since)
		return op_fail(err, 0, "give the earlier time as --since",
			       "the stretch from %s to %s is empty", op_local_text(*since).text,
			       op_local_text(*until).text);
	return true;
}

struct op_short_text op_local_text(int64_t time)
{
	struct op_short_text out = { "" };
	time_t seconds = time / OP_SECOND;
	struct tm local;

	tzset();
	if (localtime_r(&seconds, &local))
		strftime(out.text, sizeof(out.text), "%F %T %Z", &local);
	return out;
}
