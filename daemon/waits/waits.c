/* Follows each thread on and off its CPU. */
#include "daemon/waits/waits.h"

#include <unistd.h>

#include "daemon/count/attribute.h"
#include "daemon/count/keys.h"
#include "libop/clock.h"
#include "libop/profile_copy.h"

/* A wait without a sample is looked up in /proc once it has lasted this long. */
#define WORTH_PROBING (20 * OP_MILLISECOND)
#define FORGET_RUNNING_AFTER OP_MINUTE

static struct op_waiter *waiter_at(const struct op_waits *waits, op_id id)
{
	return op_table_row(&waits->waiters, id);
}

void op_waits_init(struct op_waits *waits, struct op_attributor *attributor)
{
	*waits = (struct op_waits){ .attributor = attributor };
	op_table_init(&waits->waiters, sizeof(struct op_waiter), sizeof(uint32_t));
	op_table_init(&waits->locks, 2 * sizeof(uint64_t), 2 * sizeof(uint64_t));
}

static void forget(struct op_waits *waits, op_id id)
{
	free(waiter_at(waits, id)->habits);
	op_table_remove(&waits->waiters, id);
}

void op_waits_stop(struct op_waits *waits)
{
	while (waits->waiters.count)
		forget(waits, waits->waiters.count);
	waits->on = false;
}

void op_waits_free(struct op_waits *waits)
{
	op_waits_stop(waits);
	op_table_free(&waits->waiters);
	op_table_free(&waits->locks);
}

void op_waits_start(struct op_waits *waits, int64_t now)
{
	const struct op_plan *plan = waits->attributor->plan;

	waits->event = op_plan_wait_event(plan);
	waits->on = waits->event < plan->event_count;
	waits->own_pid = plan->input ? OP_NO_TASK : (uint32_t)getpid();
	waits->watched_since = now;
	if (waits->on && waits->prober && !plan->after_exec)
		op_prober_ask_all(waits->prober);
}

/* NULL for a task whose waits mean nothing: the idle task, one that is dying, or one of ours. */
static struct op_waiter *waiter_of(struct op_waits *waits, const struct op_record *record)
{
	if (!waits->on || (pid_t)record->tid <= 0 || record->pid == waits->own_pid)
		return NULL;

	op_id id = op_table_find(&waits->waiters, &record->tid);

	if (!id && op_tasks_thread(&waits->attributor->tasks, record->pid, record->tid)->exited)
		return NULL;

	struct op_waiter *waiter =
		waiter_at(waits, id ? id : op_table_add(&waits->waiters, &record->tid));

	waiter->pid = record->pid;
	return waiter;
}

static bool find_place(struct op_waits *waits, const struct op_record *record,
		       struct op_wait_place *place)
{
	enum op_fate fate;

	*place = (struct op_wait_place){ .cause = record->sample.wait };
	if (!op_key_of_sample(waits->attributor, record, &place->key, &fate))
		return false;
	if (fate != OP_STORED)
		place->key = (struct op_count_key){ 0 };
	else if (place->cause.lock.v)
		place->key.data = op_frame_of_data(waits->attributor, record, place->cause.lock);
	return true;
}

bool op_waits_sample(struct op_waits *waits, const struct op_record *record)
{
	struct op_waiter *waiter = waiter_of(waits, record);

	/* The switch itself comes next. */
	return !waiter || waiter->state != OP_WAITER_RUNNING ||
	       find_place(waits, record, &waiter->place);
}

static void begin(struct op_waiter *waiter, enum op_waiter_state state, int64_t time)
{
	waiter->state = state;
	waiter->since = time;
	waiter->counted = waiter->probed = false;
	if (state == OP_WAITER_RUNNABLE) {
		waiter->place.cause = (struct op_wait_cause){ .kind = OP_WAIT_RUNNABLE };
		waiter->place.key.data = 0;
	}
}

void op_waits_switch(struct op_waits *waits, const struct op_record *record)
{
	struct op_waiter *waiter = waiter_of(waits, record);

	if (!waiter)
		return;
	if (record->change.out) {
		/* Leaving twice: its return was missed, so that wait's length is not known. */
		if (waiter->state != OP_WAITER_RUNNING)
			waiter->place = (struct op_wait_place){ 0 };
		waiter->cpu = record->cpu;
		begin(waiter, record->change.preempted ? OP_WAITER_RUNNABLE : OP_WAITER_BLOCKED,
		      record->time);
	} else {
		if (waiter->state != OP_WAITER_RUNNING)
			op_wait_charge(waits, waiter, record->time, true);
		waiter->state = OP_WAITER_RUNNING;
		waiter->place = (struct op_wait_place){ 0 };
	}
	waiter->changed = record->time;
}

void op_waits_wake(struct op_waits *waits, const struct op_record *record)
{
	struct op_waiter *waiter = waiter_at(waits, op_table_find(&waits->waiters, &record->tid));

	if (waiter->state != OP_WAITER_BLOCKED)
		return;
	op_wait_charge(waits, waiter, record->time, true);
	begin(waiter, OP_WAITER_RUNNABLE, record->time);
}

void op_waits_exit(struct op_waits *waits, const struct op_record *record)
{
	op_id id = op_table_find(&waits->waiters, &record->tid);

	if (!id)
		return;
	op_wait_settle(waits, waiter_at(waits, id));
	forget(waits, id);
}

static void charge_all(struct op_waits *waits, int64_t time)
{
	OP_EACH(id, &waits->waiters) {
		struct op_waiter *waiter = waiter_at(waits, id);

		if (waiter->state != OP_WAITER_RUNNING)
			op_wait_charge(waits, waiter, time, false);
		op_wait_settle(waits, waiter);
	}
}

void op_waits_lose_track(struct op_waits *waits, int64_t time)
{
	if (!waits->on)
		return;
	charge_all(waits, time);
	while (waits->waiters.count)
		forget(waits, waits->waiters.count);
	waits->lost_track = true;
}

bool op_waits_found(struct op_waits *waits, const struct op_record *record, int64_t began)
{
	struct op_waiter *waiter = waiter_of(waits, record);
	struct op_record sample = *record;
	struct op_wait_place place;

	if (!waiter || waiter->changed >= began || began < waits->watched_since ||
	    waiter->state == OP_WAITER_RUNNABLE || waiter->place.key.event ||
	    (waiter->state == OP_WAITER_RUNNING && waiter->changed))
		return true;
	sample.sample.event = waits->event;
	sample.cpu = waiter->changed ? waiter->cpu : OP_ALL_CPUS;
	place = (struct op_wait_place){ .cause = record->sample.wait };
	if (record->sample.pc.v && !find_place(waits, &sample, &place))
		return false;
	/* It has not run since we began to watch. */
	if (waiter->state == OP_WAITER_RUNNING)
		begin(waiter, OP_WAITER_BLOCKED,
		      waits->lost_track
			      ? began
			      : OP_MAX(waits->watched_since, waits->attributor->tick->began));
	waiter->cpu = sample.cpu;
	waiter->place = place;
	waiter->probed = true;
	return true;
}

static void warn(struct op_waits *waits, const char *text)
{
	op_add_fact(waits->attributor->tick->profile, OP_TICK_SLICE, OP_FACT_WARNING, text);
}

static void probe_unexplained(struct op_waits *waits, int64_t now)
{
	if (waits->lost_track) {
		waits->watched_since = now;
		op_prober_ask_all(waits->prober);
	}
	OP_EACH(id, &waits->waiters) {
		struct op_waiter *waiter = waiter_at(waits, id);

		if (waiter->state == OP_WAITER_BLOCKED && !waiter->place.key.event &&
		    !waiter->probed && now - waiter->changed > WORTH_PROBING) {
			waiter->probed = true;
			op_prober_ask(waits->prober, waiter->pid, waiter->tid);
		}
	}
}

void op_waits_end_tick(struct op_waits *waits, int64_t now)
{
	if (!waits->on)
		return;
	charge_all(waits, now);
	for (op_id id = waits->waiters.count; id; id--)
		if (waiter_at(waits, id)->state == OP_WAITER_RUNNING &&
		    now - waiter_at(waits, id)->changed > FORGET_RUNNING_AFTER)
			forget(waits, id);
	if (waits->reweighted)
		warn(waits,
		     "threads switched too often to sample every wait: totals are exact, but "
		     "their split by stack and class is an estimate");
	if (waits->lost_track)
		warn(waits, "the kernel dropped records of switches, so some waits are missing; a "
			    "larger --buffer-size may help");
	if (waits->prober)
		probe_unexplained(waits, now);
	waits->lost_track = waits->reweighted = false;
	while (waits->locks.count)
		op_table_remove(&waits->locks, waits->locks.count);
}

struct move {
	struct op_copier copier;
	const struct op_tick *from;
	struct op_tick *to;
};

/* A tick's images are stand-ins, which the copier cannot move by itself. */
static op_id move_image(struct move *move, op_id id)
{
	struct op_image *image = id ? move->from->images.at[id - 1] : NULL;

	if (id && !move->copier.images[id])
		move->copier.images[id] =
			image ? op_tick_image(move->to, image) : op_tick_unknown_image(move->to);
	return move->copier.images[id];
}

static op_id move_frame(struct move *move, op_id frame)
{
	for (op_id id = frame; id && !move->copier.frames[id];
	     id = op_frame_at(move->from->profile, id)->caller)
		move_image(move, op_frame_at(move->from->profile, id)->image);
	return op_copy_stack(&move->copier, frame);
}

void op_waits_carry_over(struct op_waits *waits, const struct op_tick *ended)
{
	struct move move = { .from = ended, .to = waits->attributor->tick };

	if (!waits->on)
		return;
	op_copier_init(&move.copier, move.to->profile, ended->profile);
	OP_EACH(id, &waits->waiters) {
		struct op_count_key *key = &waiter_at(waits, id)->place.key;

		if (!key->event)
			continue;
		key->event = waits->attributor->event_ids[waits->event];
		key->image = move_image(&move, key->image);
		key->app = move_image(&move, key->app);
		key->stack = move_frame(&move, key->stack);
		key->data = move_frame(&move, key->data);
		key->labels = op_copy_labels(&move.copier, key->labels);
	}
	op_copier_free(&move.copier);
}
