/* From a sample to its application, image, offset, labels and stack. */
#include "daemon/count/keys.h"

#include "daemon/count/labels.h"
#include "libop/clock.h"

/* No image's variables lie further than this past its code. */
#define FURTHEST_VARIABLE (UINT64_C(1) << 31)

bool op_is_kernel_task(const struct op_attributor *attributor, const struct op_thread *thread)
{
	const struct op_process *process = thread->process;

	if (process->app)
		return false;
	/* A recording lists a kernel thread as a name without mappings, and without an exec. */
	return process->is_kernel_thread || !process->pid ||
	       (!attributor->scanner && thread->name[0] && !process->maps &&
		process->renewed_at == process->born);
}

static bool is_listed(const struct op_attributor *attributor, struct op_image *image)
{
	const struct op_words *list = &attributor->plan->settings->images;

	if (!image)
		return false;

	struct op_image_scratch *scratch = op_image_scratch(image);

	if (scratch->filter_version != attributor->plan_version) {
		scratch->filter_version = attributor->plan_version;
		scratch->selected = false;
		for (size_t i = 0; i < list->count; i++)
			scratch->selected |= !strcmp(list->at[i], op_image_path(image));
	}
	return scratch->selected;
}

/* --image keeps a listed application's other code only where --separate keeps it with it. */
static bool passes_filter(const struct op_attributor *attributor, struct op_image *app,
			  struct op_image *image, bool in_kernel)
{
	const struct op_settings *settings = attributor->plan->settings;

	if (!settings->images.count || is_listed(attributor, image))
		return true;
	return is_listed(attributor, app) &&
	       ((settings->separate & (in_kernel ? OP_SEPARATE_KERNEL : OP_SEPARATE_LIB)) ||
		(image && op_image_kind(image) == OP_IMAGE_ANONYMOUS));
}

static op_id image_id(struct op_tick *tick, struct op_image *image)
{
	return image ? op_tick_image(tick, image) : op_tick_unknown_image(tick);
}

bool op_find_stack(const struct op_attributor *attributor, struct op_unwinder *unwinder,
		   const struct op_sample *sample, const struct op_space *space,
		   struct op_stack *stack)
{
	*stack = (struct op_stack){ .end = OP_STACK_DROPPED };
	return attributor->fill >= OP_TICK_CROWDED ||
	       op_unwind(unwinder, sample, space, sample->may_wait && !attributor->hurry, stack);
}

/* Once a tick for each process that is sampled. */
static void refresh(struct op_attributor *attributor, struct op_process *process)
{
	uint64_t tick = attributor->round.tick;

	process->sampled_tick = attributor->tick->number;
	if (attributor->scanner && !process->ended && process->owner_tick != tick) {
		process->owner_tick = tick;
		if (op_labels_learn_owner(process) == OP_OWNER_CHANGED)
			op_routine_break(&attributor->routine, op_monotonic_now());
	}
}

static void ask_for_mappings(struct op_attributor *attributor, struct op_process *process)
{
	if (!attributor->scanner || process->ended || (pid_t)process->pid <= 0 ||
	    process->scan_tick == attributor->tick->number)
		return;
	process->scan_tick = attributor->tick->number;
	op_scanner_ask(attributor->scanner, (pid_t)process->pid);
}

static void meet(struct op_attributor *attributor, struct op_process *process, bool unmapped)
{
	if (process->sampled_tick != attributor->tick->number)
		refresh(attributor, process);
	if (unmapped || !process->known)
		ask_for_mappings(attributor, process);
}

static void add_owner(struct op_attributor *attributor, struct op_thread *thread, uint32_t cpu,
		      struct op_image *app, struct op_count_key *key)
{
	key->app = image_id(attributor->tick, app);
	key->labels = op_labels_for(attributor->tick, attributor->plan->settings, thread, cpu,
				    attributor->fill >= OP_TICK_CROWDED);
}

enum op_fate op_place_sample(struct op_attributor *attributor, const struct op_record *record,
			     struct op_count_key *key, struct op_space *space)
{
	const struct op_sample *sample = &record->sample;
	struct op_thread *thread = op_tasks_thread(&attributor->tasks, record->pid, record->tid);
	struct op_process *process = thread->process;
	bool kernel_task = op_is_kernel_task(attributor, thread);
	bool is_wait = attributor->waits.on && sample->event == attributor->waits.event;
	struct op_image *app = kernel_task ? op_images_kernel(attributor->images) : process->app;
	struct op_code_place place = { 0 };

	*space = (struct op_space){ attributor->images, process->maps, !kernel_task };

	/* Kernel code that nothing names, such as a trampoline, is still its application's time. */
	bool unmapped = !op_space_locate(space, sample->pc, sample->in_kernel, &place) &&
			!sample->in_kernel;

	*key = (struct op_count_key){ .slice = OP_TICK_SLICE,
				      .event = attributor->event_ids[sample->event] };
	meet(attributor, process, unmapped);
	if (unmapped)
		return OP_LOST_NO_MAPPING;
	if ((is_wait && kernel_task) ||
	    !passes_filter(attributor, app, place.image, sample->in_kernel))
		return OP_LOST_FILTERED;
	key->offset.v = place.image ? place.offset.v : 0;
	key->image = image_id(attributor->tick, place.image);
	add_owner(attributor, thread, record->cpu, app, key);
	return OP_STORED;
}

bool op_key_of_sample(struct op_attributor *attributor, const struct op_record *record,
		      struct op_count_key *key, enum op_fate *fate)
{
	struct op_space space;
	struct op_stack stack;

	*fate = op_place_sample(attributor, record, key, &space);
	if (*fate != OP_STORED)
		return true;
	if (!op_find_stack(attributor, attributor->unwinder, &record->sample, &space, &stack))
		return false;
	key->stack = op_batch_stack_id(&attributor->batch, attributor->tick, &stack);
	return true;
}

enum op_fate op_key_of_thread(struct op_attributor *attributor, struct op_thread *thread,
			      uint32_t cpu, unsigned event, struct op_count_key *key)
{
	struct op_image *app = thread->process->app;

	*key = (struct op_count_key){ .slice = OP_TICK_SLICE,
				      .event = attributor->event_ids[event] };
	meet(attributor, thread->process, false);
	if (!passes_filter(attributor, app, app, false))
		return OP_LOST_FILTERED;
	key->image = op_tick_unknown_image(attributor->tick);
	add_owner(attributor, thread, cpu, app, key);
	return OP_STORED;
}

op_id op_frame_of_data(struct op_attributor *attributor, const struct op_record *record,
		       struct op_runaddr address)
{
	const struct op_maps *maps =
		op_tasks_thread(&attributor->tasks, record->pid, record->tid)->process->maps;
	size_t low = 0, high = maps ? maps->list.count : 0;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (maps->list.at[middle].start <= address.v)
			low = middle + 1;
		else
			high = middle;
	}

	const struct op_map *below = low ? &maps->list.at[low - 1] : NULL;

	if (!below || op_image_kind(below->image) != OP_IMAGE_FILE ||
	    address.v - below->start > FURTHEST_VARIABLE)
		return 0;
	return op_add_frame(attributor->tick->profile, 0,
			    op_tick_image(attributor->tick, below->image),
			    op_map_offset(below, address));
}
