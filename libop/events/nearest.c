/* The error for an unknown event, with the known names that are most like it. */
#include <string.h>

#include "libop/bytes.h"
#include "libop/events/source.h"
#include "libop/memory.h"
#include "libop/text.h"

#define OFFERS 3
#define MOST_SLIPS 4

struct search {
	const char *wanted;
	unsigned count;
	struct offer {
		char name[128];
		unsigned score; /* lower is nearer */
	} offers[OFFERS + 1];
};

/* There can be thousands of names, and most differ too much in length to need comparing. */
static unsigned count_slips(const char *wanted, const char *name, unsigned tolerated)
{
	unsigned apart = (unsigned)abs((int)strlen(wanted) - (int)strlen(name));

	return apart > tolerated ? apart : op_edit_distance(wanted, name);
}

/* Slips of the finger come first, then the names that contain what was typed. */
static bool score_name(const char *wanted, const char *name, unsigned *score)
{
	unsigned tolerated = OP_MIN(1 + (unsigned)strlen(wanted) / 3, MOST_SLIPS);
	unsigned slips = count_slips(wanted, name, tolerated);
	const char *colon = strchr(name, ':');

	if (colon)
		slips = OP_MIN(slips, count_slips(wanted, colon + 1, tolerated));
	*score = slips;
	return slips <= tolerated || (strlen(wanted) >= 3 && strcasestr(name, wanted));
}

static void consider(const struct op_event_entry *entry, void *context)
{
	struct search *search = context;
	unsigned score, at = search->count;

	if (!score_name(search->wanted, entry->name, &score))
		return;
	for (unsigned i = 0; i < search->count; i++)
		if (!strcasecmp(search->offers[i].name, entry->name))
			return;
	for (; at > 0 && search->offers[at - 1].score > score; at--)
		search->offers[at] = search->offers[at - 1];
	search->offers[at].score = score;
	snprintf(search->offers[at].name, sizeof(search->offers[at].name), "%s", entry->name);
	search->count = OP_MIN(search->count + 1, OFFERS);
}

bool op_event_unknown(const char *name, struct op_err *err)
{
	struct search search = { .wanted = name };
	OP_AUTO_BUFFER struct op_buffer remedy = { 0 };

	op_events_each(consider, &search);
	for (unsigned i = 0; i < search.count; i++)
		op_put_format(&remedy, "%s%s",
			      i == 0		     ? "did you mean "
			      : i + 1 < search.count ? ", "
						     : " or ",
			      search.offers[i].name);
	op_put_format(&remedy, "%sopctl --list-events shows what this machine has",
		      search.count ? "? " : "");
	if (!strncasecmp(name, "PAPI_", strlen("PAPI_")))
		return op_fail(err, 0, op_buffer_text(&remedy),
			       "%s is not a PAPI preset that maps to one generic event", name);
	if (op_model_events_lack())
		return op_fail(err, 0, op_buffer_text(&remedy),
			       "unknown event '%s' (the names of CPU models need %s)", name,
			       op_model_events_lack());
	return op_fail(err, 0, op_buffer_text(&remedy), "unknown event '%s'", name);
}
