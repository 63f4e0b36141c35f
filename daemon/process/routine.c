/* Learning which launches keep their owner, and how long nothing else has happened. */
#include "daemon/process/routine.h"

#include <xxhash.h>

#include "daemon/record.h"
#include "libop/clock.h"

#define TIMES_TO_TRUST 8
#define MAX_LAUNCHES 4096
/* A surprise may be seen late, so there is at most one such in this time. */
#define SETTLING_TIME OP_SECOND
/* Programs that start less often than this are cheap to watch one by one. */
#define LONGEST_PAUSE (250 * OP_MILLISECOND)

struct launch_row {
	op_launch launch;
	uint32_t times_kept;
	bool ever_changed;
};

void op_routine_init(struct op_routine *routine)
{
	*routine = (struct op_routine){ 0 };
	op_table_init(&routine->launches, sizeof(struct launch_row), sizeof(op_launch));
}

void op_routine_free(struct op_routine *routine)
{
	op_table_free(&routine->launches);
}

static uint64_t mix(uint64_t hash, const char *text)
{
	return XXH3_64bits_withSeed(text, strlen(text), hash);
}

op_launch op_launch_of(const char *launcher, const char *name, uint32_t user, const char *cgroup)
{
	if (!launcher || user == OP_NO_USER || !cgroup)
		return 0;
	return mix(mix(mix(user, cgroup), launcher), name);
}

void op_routine_break(struct op_routine *routine, int64_t time)
{
	routine->since = time;
}

static void note_launch(struct op_routine *routine, int64_t time)
{
	if (time - routine->last_launch > LONGEST_PAUSE)
		op_routine_break(routine, time);
	routine->last_launch = time;
}

static bool is_trusted(const struct launch_row *row)
{
	return row->times_kept == TIMES_TO_TRUST && !row->ever_changed;
}

/* Trust is soon earned again, so distrust is what stays, as far as there is room. */
static void make_room(struct op_table *launches)
{
	for (op_id id = launches->count; id; id--)
		if (!((struct launch_row *)op_table_row(launches, id))->ever_changed)
			op_table_remove(launches, id);
	while (launches->count > MAX_LAUNCHES / 2)
		op_table_remove(launches, launches->count);
}

void op_routine_saw(struct op_routine *routine, op_launch launch, bool kept_owner, int64_t time)
{
	if (routine->launches.count >= MAX_LAUNCHES)
		make_room(&routine->launches);
	note_launch(routine, time);
	if (!launch)
		return;

	struct launch_row *row = op_table_get(&routine->launches, &launch);

	row->times_kept += kept_owner && row->times_kept < TIMES_TO_TRUST;
	row->ever_changed |= !kept_owner;
	/* The next of its kind may be a short one. */
	if (!kept_owner)
		op_routine_break(routine, time);
}

bool op_routine_missed(struct op_routine *routine, op_launch launch, int64_t time)
{
	const struct op_table *launches = &routine->launches;
	bool trusted = is_trusted(op_table_row(launches, op_table_find(launches, &launch)));

	note_launch(routine, time);
	if (!trusted)
		op_routine_break(routine, time);
	return trusted;
}

bool op_routine_holds(const struct op_routine *routine, int64_t now)
{
	return now - routine->last_launch <= LONGEST_PAUSE &&
	       routine->last_launch - routine->since >= SETTLING_TIME;
}
