/* From records to counts. */
#include "daemon/count/attribute.h"

#include "daemon/count/labels.h"

#define SAMPLES_BETWEEN_WEIGHINGS 256

/* A sample's address space, for the unwinder too. */
struct space {
	struct op_space base;
	struct op_images *images;
	struct op_process *process;
};

static bool locate(const struct op_space *base, struct op_runaddr address, bool in_kernel,
		   struct op_place *place)
{
	const struct space *space = (const struct space *)base;

	if (in_kernel) {
		place->image = op_images_kernel_at(space->images, address, &place->offset);
		return place->image;
	}

	const struct op_map *map = op_maps_find(space->process->maps, address);

	if (map)
		*place = (struct op_place){ map->image, op_map_offset(map, address) };
	return map;
}

static bool is_kernel_task(const struct op_attributor *attributor, const struct op_thread *thread)
{
	const struct op_process *process = thread->process;

	if (process->app)
		return false;
	/* A recording lists a kernel thread as a name without mappings. */
	return process->is_kernel_thread || !process->pid ||
	       (!attributor->scanner && thread->name[0] && !process->maps);
}

static bool is_listed(const struct op_attributor *attributor, struct op_image *image)
{
	const op_words *list = &attributor->plan->settings->images;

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

static op_id add_stack(struct op_tick *tick, const struct op_stack *stack)
{
	op_id frame = op_add_stack_end(tick->profile, stack->end);

	for (unsigned i = stack->depth; i-- > 0;)
		frame = op_add_frame(tick->profile, frame, image_id(tick, stack->callers[i].image),
				     stack->callers[i].offset);
	return frame;
}

/* False if the sample should be offered again. */
static bool find_stack(struct op_attributor *attributor, const struct op_sample *sample,
		       const struct space *space, op_id *frame)
{
	struct op_stack stack = { .end = OP_STACK_DROPPED };
	struct op_sample offered = *sample;

	offered.may_wait &= !attributor->hurry;
	if (attributor->fill < OP_TICK_CROWDED &&
	    !op_unwind(attributor->unwinder, &offered, &space->base, &stack))
		return false;
	*frame = add_stack(attributor->tick, &stack);
	return true;
}

/* Once a tick for each process that is sampled. */
static void refresh(struct op_attributor *attributor, struct op_process *process)
{
	uint64_t tick = attributor->tick->number;

	process->sampled_tick = tick;
	if (attributor->scanner && !process->ended && process->owner_tick != tick) {
		process->owner_tick = tick;
		op_labels_learn_owner(process);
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

/* False if the sample should be offered again. */
static bool place_sample(struct op_attributor *attributor, const struct op_record *record,
			 enum op_fate *fate)
{
	const struct op_sample *sample = &record->sample;
	struct op_tick *tick = attributor->tick;
	struct op_thread *thread = op_tasks_thread(&attributor->tasks, record->pid, record->tid);
	struct op_process *process = thread->process;
	bool kernel_task = is_kernel_task(attributor, thread);
	struct space space = { { locate, !kernel_task }, attributor->images, process };
	struct op_image *app = kernel_task ? op_images_kernel(attributor->images) : process->app;
	struct op_count_key key = { .slice = OP_TICK_SLICE };
	struct op_place place = { 0 };

	/* Kernel code that nothing names, such as a trampoline, is still its application's time. */
	bool unmapped =
		!locate(&space.base, sample->pc, sample->in_kernel, &place) && !sample->in_kernel;

	if (process->sampled_tick != tick->number)
		refresh(attributor, process);
	if (unmapped || !process->known)
		ask_for_mappings(attributor, process);
	*fate = unmapped ? OP_LOST_NO_MAPPING : OP_LOST_FILTERED;
	if (unmapped || !passes_filter(attributor, app, place.image, sample->in_kernel))
		return true;
	if (attributor->plan->has_stacks && !find_stack(attributor, sample, &space, &key.stack))
		return false;
	key.offset.v = place.image ? place.offset.v : 0;
	key.image = image_id(tick, place.image);
	key.app = image_id(tick, app);
	key.event = attributor->event_ids[sample->event];
	key.labels = op_labels_for(tick, attributor->plan->settings, thread, record->cpu,
				   attributor->fill >= OP_TICK_CROWDED);
	*fate = OP_LOST_MEMORY;
	if (attributor->fill == OP_TICK_CLOSED && !op_table_find(&tick->profile->counts, &key))
		return true;
	op_add_count(tick->profile, &key, 1, sample->weight);
	*fate = OP_STORED;
	return true;
}

static void weigh_tick(struct op_attributor *attributor)
{
	uint64_t cap = attributor->plan->settings->max_memory;
	size_t bytes = op_profile_bytes(attributor->tick->profile);

	/* A recording can always wait for the store. */
	if (cap && attributor->scanner)
		attributor->fill = (bytes > cap / 16) + (bytes > cap / 8) + (bytes > cap / 4);
}

static void enter(struct op_attributor *attributor, op_id event, enum op_fate fate,
		  uint64_t samples)
{
	struct op_tick *tick = attributor->tick;

	attributor->ledger.entered += samples;
	attributor->ledger.fates[fate] += samples;
	if (fate != OP_STORED)
		op_add_loss(tick->profile, OP_TICK_SLICE, event, op_fate_name(fate), samples);
	else if (++tick->samples % SAMPLES_BETWEEN_WEIGHINGS == 0)
		weigh_tick(attributor);
}

static void hear(struct op_attributor *attributor, uint32_t cpu, uint32_t events)
{
	if (cpu < OP_MAX_CPUS)
		attributor->heard[cpu] |= events;
}

bool op_attributor_heard(const struct op_attributor *attributor, unsigned event, unsigned cpu)
{
	return attributor->heard[cpu] >> event & 1;
}

static bool take_sample(struct op_attributor *attributor, const struct op_record *record)
{
	enum op_fate fate;

	if (!place_sample(attributor, record, &fate))
		return false;
	hear(attributor, record->cpu, UINT32_C(1) << record->sample.event);
	enter(attributor, attributor->event_ids[record->sample.event], fate, 1);
	return true;
}

static void take_loss(struct op_attributor *attributor, const struct op_record *record)
{
	/* Events share a buffer, and the kernel does not say whose samples it dropped. */
	op_id event = attributor->plan->event_count == 1 ? attributor->event_ids[0] : 0;

	hear(attributor, record->cpu, UINT32_MAX);
	enter(attributor, event, OP_LOST_OVERFLOW, record->lost);
}

static void take_map(struct op_attributor *attributor, const struct op_record *record)
{
	if (record->pid == OP_NO_TASK) {
		op_images_kernel_changed(attributor->images, record);
		return;
	}

	struct op_image *image = op_tasks_map(&attributor->tasks, record);

	if (image && attributor->plan->has_stacks && attributor->scanner)
		op_unwinder_expect(attributor->unwinder, image);
}

static void take_exec(struct op_attributor *attributor, const struct op_record *record)
{
	struct op_process *process = op_tasks_exec(&attributor->tasks, record);

	/* Launchers change user and cgroup just before exec, so the parent's would be a guess. */
	if (attributor->scanner && !op_labels_learn_owner(process))
		op_process_set_owner(process, OP_NO_USER, NULL);
	process->owner_tick = attributor->tick->number;
}

static void take_exit(struct op_attributor *attributor, const struct op_record *record)
{
	const struct op_process *ended = op_tasks_exit(&attributor->tasks, record);

	if (ended && ended->born > attributor->tick->began &&
	    !(attributor->plan->settings->separate & OP_SEPARATE_THREAD))
		op_table_add(&attributor->tick->fleeting, &ended->pid);
}

static void take_lost_track(struct op_attributor *attributor)
{
	op_add_fact(attributor->tick->profile, OP_TICK_SLICE, OP_FACT_WARNING,
		    "the kernel dropped records about processes, so some samples have no known "
		    "application or mapping; a larger --buffer-size may help");
	if (!attributor->scanner)
		return;
	op_tasks_forget(&attributor->tasks, UINT64_MAX);
	op_scanner_ask_all(attributor->scanner);
}

static bool accept_record(struct op_sink *sink, const struct op_record *record)
{
	struct op_attributor *attributor = (struct op_attributor *)sink;
	struct op_tasks *tasks = &attributor->tasks;

	switch (record->kind) {
	case OP_RECORD_SAMPLE:
		return take_sample(attributor, record);
	case OP_RECORD_MAP:
		take_map(attributor, record);
		break;
	case OP_RECORD_FORK:
		op_tasks_fork(tasks, record);
		break;
	case OP_RECORD_EXEC:
		take_exec(attributor, record);
		break;
	case OP_RECORD_RENAME:
		op_tasks_rename(tasks, record);
		break;
	case OP_RECORD_EXIT:
		take_exit(attributor, record);
		break;
	case OP_RECORD_LOSS:
		take_loss(attributor, record);
		break;
	case OP_RECORD_LOST_TRACK:
		take_lost_track(attributor);
		break;
	case OP_RECORD_OWNER:
		op_process_set_owner(op_tasks_thread(tasks, record->pid, record->tid)->process,
				     record->owner.user, record->owner.cgroup);
		break;
	case OP_RECORD_KERNEL_CODE:
		op_images_kernel_changed(attributor->images, record);
		break;
	case OP_RECORD_SWITCH:
		break;
	}
	return true;
}

static void add_events(struct op_attributor *attributor)
{
	for (unsigned i = 0; i < attributor->plan->event_count; i++)
		attributor->event_ids[i] =
			op_tick_event(attributor->tick, &attributor->plan->events[i]);
}

void op_attributor_init(struct op_attributor *attributor, const struct op_plan *plan,
			const char *host, int64_t now)
{
	struct op_images_setup setup = { .session_dir = plan->session_dir,
					 .settings = plan->settings,
					 .recording = plan->input != NULL,
					 .input = plan->input };

	*attributor = (struct op_attributor){
		.sink = { accept_record },
		.plan = plan,
		.plan_version = 1,
		.images = op_images_create(&setup),
		.unwinder = op_unwinder_create(plan->settings),
		.tick = op_tick_create(1, now, host),
	};
	op_tasks_init(&attributor->tasks, attributor->images, !plan->input);
	add_events(attributor);
}

void op_attributor_free(struct op_attributor *attributor)
{
	op_tick_destroy(attributor->tick);
	op_tasks_free(&attributor->tasks);
	op_unwinder_destroy(attributor->unwinder);
	op_images_destroy(attributor->images);
}

void op_attributor_replan(struct op_attributor *attributor)
{
	attributor->plan_version++;
	op_images_configure(attributor->images, attributor->plan->settings);
	op_unwinder_configure(attributor->unwinder, attributor->plan->settings);
	add_events(attributor);
}

struct op_tick *op_attributor_end_tick(struct op_attributor *attributor, int64_t now)
{
	struct op_tick *ended = attributor->tick;

	attributor->tick =
		op_tick_create(ended->number + 1, now, op_text(ended->profile, ended->host));
	ended->source = attributor->images;
	attributor->fill = OP_TICK_ROOMY;
	memset(attributor->heard, 0, sizeof(attributor->heard));
	add_events(attributor);
	op_tasks_sweep(&attributor->tasks, now);
	op_images_tick(attributor->images);
	return ended;
}

void op_attributor_shrink(struct op_attributor *attributor)
{
	op_tasks_forget(&attributor->tasks, attributor->tick->number - 1);
	op_unwinder_shrink(attributor->unwinder);
	op_images_shrink(attributor->images);
}
