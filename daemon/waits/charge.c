/* Turns waits into counts.
 *
 * At high switch rates most waits have no sample. Each of those is set aside, and goes to the same
 * thread's next sampled wait of about its length: so a thread's many short waits are not charged
 * to the stack of its few long ones, nor the reverse. */
#include <inttypes.h>

#include "daemon/count/attribute.h"
#include "daemon/count/keys.h"
#include "daemon/waits/waits.h"

/* Lengths below 32 microseconds, then in steps of four times, up to 32 milliseconds. */
enum { LENGTHS = 6, SHORTEST_BITS = 15, MAX_LOCKS_PER_TICK = 8192 };

struct amount {
	uint64_t waits, weight;
};

struct habit {
	struct op_wait_place last; /* of this length that had a sample */
	struct amount owed;
};

/* One thread's, within one tick. */
struct op_habits {
	struct habit blocked[LENGTHS], runnable[LENGTHS];
};

static bool has_room_for_lock(struct op_waits *waits, uint32_t pid, struct op_runaddr lock)
{
	const uint64_t key[] = { pid, lock.v };

	if (waits->locks.count < MAX_LOCKS_PER_TICK && waits->attributor->fill < OP_TICK_CROWDED)
		return op_table_add(&waits->locks, key);
	return op_table_find(&waits->locks, key);
}

static void count(struct op_waits *waits, const struct op_waiter *waiter,
		  const struct op_wait_place *place, struct amount amount)
{
	struct op_attributor *attributor = waits->attributor;
	struct op_profile *profile = attributor->tick->profile;
	struct op_thread *thread = op_tasks_thread(&attributor->tasks, waiter->pid, waiter->tid);
	struct op_count_key key = place->key;
	enum op_fate fate = OP_STORED;
	char lock[40];

	/* The kernel's own threads sleep for lack of work, and would swamp all else. */
	if (op_is_kernel_task(attributor, thread))
		return;
	if (!key.event) {
		fate = op_key_of_thread(attributor, thread, waiter->cpu, waits->event, &key);
		key.stack =
			op_add_stack_end(profile, attributor->plan->kernel_denied || waiter->probed
							  ? OP_STACK_NO_REGISTERS
							  : OP_STACK_DROPPED);
	}
	key.labels = op_add_label(profile, key.labels, OP_LABEL_WAIT,
				  op_wait_class_name(place->cause.kind));
	if (place->cause.lock.v && has_room_for_lock(waits, waiter->pid, place->cause.lock)) {
		snprintf(lock, sizeof(lock), "%" PRIu32 ":%#" PRIx64, waiter->pid,
			 place->cause.lock.v);
		key.labels = op_add_label(profile, key.labels, OP_LABEL_LOCK, lock);
	} else {
		key.data = 0;
	}
	op_attributor_count(attributor, &key, fate, amount.waits, amount.weight);
}

/* NULL for a wait that is too long to pass for any other. */
static struct habit *habit_for(struct op_waiter *waiter, uint64_t nanoseconds)
{
	unsigned length = 0;

	for (nanoseconds >>= SHORTEST_BITS; nanoseconds; nanoseconds >>= 2)
		length++;
	if (length >= LENGTHS)
		return NULL;
	if (!waiter->habits)
		waiter->habits = op_alloc(1, sizeof(*waiter->habits));
	return waiter->state == OP_WAITER_RUNNABLE ? &waiter->habits->runnable[length]
						   : &waiter->habits->blocked[length];
}

void op_wait_charge(struct op_waits *waits, struct op_waiter *waiter, int64_t time, bool over)
{
	struct amount amount = { !waiter->counted, (uint64_t)OP_MAX(time - waiter->since, 0) };
	bool sampled = waiter->place.key.event;
	bool plain = over && !waiter->counted && !waiter->probed;
	struct habit *habit =
		plain && (!sampled || waiter->habits) ? habit_for(waiter, amount.weight) : NULL;

	waiter->since = OP_MAX(time, waiter->since);
	waiter->counted = true;
	if (habit) {
		waits->reweighted |= sampled && habit->owed.waits;
		habit->owed.waits += amount.waits;
		habit->owed.weight += amount.weight;
		if (!sampled)
			return;
		amount = habit->owed;
		*habit = (struct habit){ .last = waiter->place };
	}
	count(waits, waiter, &waiter->place, amount);
}

static void settle_lengths(struct op_waits *waits, const struct op_waiter *waiter,
			   const struct habit *habits, enum op_wait_class otherwise)
{
	const struct op_wait_place unknown = { .cause.kind = otherwise };

	for (unsigned length = 0; length < LENGTHS; length++) {
		const struct habit *habit = &habits[length];

		if (!habit->owed.waits)
			continue;
		waits->reweighted |= habit->last.key.event != 0;
		count(waits, waiter, habit->last.key.event ? &habit->last : &unknown, habit->owed);
	}
}

void op_wait_settle(struct op_waits *waits, struct op_waiter *waiter)
{
	if (!waiter->habits)
		return;
	settle_lengths(waits, waiter, waiter->habits->blocked, OP_WAIT_UNKNOWN);
	settle_lengths(waits, waiter, waiter->habits->runnable, OP_WAIT_RUNNABLE);
	free(waiter->habits);
	waiter->habits = NULL;
}
