// SPDX-License-Identifier: GPL-2.0-or-later
/* The timer and the counters of each CPU, asked of the kernel's perf core like anyone else's. */
#include <linux/cpu.h>
#include <linux/cpuhotplug.h>
#include <linux/perf_event.h>
#include <linux/seq_file.h>

#include "opkit.h"

/* What the perf core puts in hw.interrupts as it throttles an event until the next tick. */
#define THROTTLED (~0ULL)

struct source {
	struct perf_event *event;
	u64 enabled, running; /* nanoseconds, of events released when the CPU went offline */
	u64 throttled, last_at, usual_gap;
	bool was_throttled;
};

struct cpu_sources {
	struct source at[OPKIT_SOURCES];
};

static DEFINE_PER_CPU(struct cpu_sources, cpu_sources);

/* Guards the events and what follows, against hotplug. */
static DEFINE_MUTEX(sources_lock);
static bool sampling;
static int first_error;
static int hotplug_state;

/* The kernel does not say when throttling ends: it is how late this sample is, up to a tick. */
static u64 time_throttled(struct source *source, const struct perf_event *event)
{
	u64 now = ktime_get_mono_fast_ns(), gap = now - source->last_at, late = 0;

	if (!source->was_throttled)
		source->usual_gap = gap;
	else if (gap > source->usual_gap)
		late = min_t(u64, gap - source->usual_gap, TICK_NSEC);
	source->last_at = now;
	source->was_throttled = event->hw.interrupts == THROTTLED;
	source->throttled += late;
	return late;
}

static void on_overflow(struct perf_event *event, struct perf_sample_data *data,
			struct pt_regs *regs)
{
	unsigned long index = (unsigned long)event->overflow_handler_context;
	struct source *source = &this_cpu_ptr(&cpu_sources)->at[index];
	u64 weight = data->period;

	if (index == OPKIT_TIMER) {
		source->usual_gap = weight;
		weight += time_throttled(source, event);
	} else {
		time_throttled(source, event);
	}
	opkit_capture(index, weight, regs);
}

static int describe(unsigned int index, struct perf_event_attr *attr)
{
	const struct opkit_source_settings *wanted = &opkit_settings.sources[index];

	*attr = (struct perf_event_attr){
		.size = sizeof(*attr),
		.type = wanted->type,
		.config = wanted->event | wanted->unit_mask << 8 | wanted->extra,
		.config1 = wanted->config1,
		.config2 = wanted->config2,
		.sample_period = wanted->count ?: wanted->rate,
		.freq = !wanted->count,
		.disabled = !sampling,
		.exclude_kernel = !wanted->kernel,
		.exclude_user = !wanted->user,
	};
	if (!wanted->kernel && !wanted->user)
		return -EINVAL;
	if (index == OPKIT_TIMER) {
		attr->type = PERF_TYPE_SOFTWARE;
		attr->config = PERF_COUNT_SW_CPU_CLOCK;
		return wanted->count && wanted->count < NSEC_PER_SEC / OPKIT_MAX_RATE ? -EINVAL : 0;
	}
	/* Other types fire inside the scheduler or the page fault handler, not in an interrupt. */
	if (attr->type != PERF_TYPE_HARDWARE && attr->type != PERF_TYPE_HW_CACHE &&
	    attr->type != PERF_TYPE_RAW)
		return -EINVAL;
	return wanted->count && wanted->count < OPKIT_MIN_COUNT ? -EINVAL : 0;
}

static int open_source(unsigned int cpu, unsigned long index)
{
	struct perf_event_attr attr;
	struct perf_event *event;
	int error = describe(index, &attr);

	if (error)
		return error;
	event = perf_event_create_kernel_counter(&attr, cpu, NULL, on_overflow, (void *)index);
	if (IS_ERR(event))
		return PTR_ERR(event);
	per_cpu(cpu_sources, cpu).at[index].event = event;
	return 0;
}

/* Never fails, which would keep the CPU offline: `times` shows a source that is missing. */
static int cpu_came(unsigned int cpu)
{
	unsigned int index;
	int error;

	mutex_lock(&sources_lock);
	error = opkit_stream_add_cpu(cpu);
	for (index = 0; !error && index < OPKIT_SOURCES; index++)
		if (opkit_settings.sources[index].enabled)
			error = open_source(cpu, index);
	first_error = first_error ?: error;
	mutex_unlock(&sources_lock);
	return 0;
}

static void close_source(struct source *source)
{
	u64 enabled, running;

	if (!source->event)
		return;
	perf_event_read_value(source->event, &enabled, &running);
	source->enabled += enabled;
	source->running += running;
	perf_event_release_kernel(source->event);
	source->event = NULL;
}

/* Runs on that CPU, so no overflow handler is under way once its events are released. */
static int cpu_goes(unsigned int cpu)
{
	struct opkit_cpu *buffers = per_cpu(opkit_cpus, cpu);
	unsigned int index;

	mutex_lock(&sources_lock);
	for (index = 0; index < OPKIT_SOURCES; index++)
		close_source(&per_cpu(cpu_sources, cpu).at[index]);
	mutex_unlock(&sources_lock);
	if (buffers)
		irq_work_sync(&buffers->flush);
	return 0;
}

int opkit_sources_open(void)
{
	unsigned int cpu;
	int state;

	mutex_lock(&sources_lock);
	for_each_possible_cpu(cpu)
		per_cpu(cpu_sources, cpu) = (struct cpu_sources){};
	sampling = false;
	first_error = 0;
	mutex_unlock(&sources_lock);

	state = cpuhp_setup_state(CPUHP_AP_ONLINE_DYN, "opkit:online", cpu_came, cpu_goes);
	if (state < 0)
		return state;
	hotplug_state = state;
	return READ_ONCE(first_error);
}

void opkit_sources_enable(bool enable)
{
	unsigned int cpu, index;

	mutex_lock(&sources_lock);
	sampling = enable;
	for_each_possible_cpu(cpu) {
		for (index = 0; index < OPKIT_SOURCES; index++) {
			struct perf_event *event = per_cpu(cpu_sources, cpu).at[index].event;

			if (event && enable)
				perf_event_enable(event);
			else if (event)
				perf_event_disable(event);
		}
	}
	mutex_unlock(&sources_lock);
}

/* Returns once no handler and no irq_work is running or queued. Safe after a failed open. */
void opkit_sources_close(void)
{
	if (hotplug_state)
		cpuhp_remove_state(hotplug_state);
	hotplug_state = 0;
}

/* A line for each open source: its number, and nanoseconds enabled, running and throttled. */
static int times_show(struct seq_file *out, void *unused)
{
	struct cpu_sources *sources = per_cpu_ptr(&cpu_sources, (unsigned long)out->private);
	unsigned int index;

	mutex_lock(&sources_lock);
	for (index = 0; index < OPKIT_SOURCES; index++) {
		struct source *source = &sources->at[index];
		u64 enabled, running;

		if (!source->event)
			continue;
		perf_event_read_value(source->event, &enabled, &running);
		seq_printf(out, "%u %llu %llu %llu\n", index, source->enabled + enabled,
			   source->running + running, READ_ONCE(source->throttled));
	}
	mutex_unlock(&sources_lock);
	return 0;
}

static int times_open(struct inode *inode, struct file *file)
{
	return single_open(file, times_show, inode->i_private);
}

const struct file_operations opkit_times_fops = {
	.owner = THIS_MODULE,
	.open = times_open,
	.read = seq_read,
	.llseek = seq_lseek,
	.release = single_release,
};

bool opkit_has_counters(void)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_HARDWARE,
		.config = PERF_COUNT_HW_CPU_CYCLES,
		.disabled = 1,
	};
	struct perf_event *event;

	cpus_read_lock();
	event = perf_event_create_kernel_counter(&attr, cpumask_first(cpu_online_mask), NULL, NULL,
						 NULL);
	cpus_read_unlock();
	if (IS_ERR(event))
		return false;
	perf_event_release_kernel(event);
	return true;
}
