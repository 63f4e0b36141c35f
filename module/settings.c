// SPDX-License-Identifier: GPL-2.0-or-later
/* The settings and statistics of oprofilefs, as tables of files. */
#include <linux/module.h>
#include <linux/perf_event.h>

#include "opkit.h"

#define DEFAULT_RATE 997

struct opkit_settings opkit_settings;
struct opkit_stats opkit_stats;
DEFINE_PER_CPU(struct opkit_cpu_stats, opkit_cpu_stats);

/* A file's number lies at `offset` in the structure that its directory stands for. */
struct field {
	const char *name;
	size_t offset;
	u64 least, most;
};

#define FIELD(type, name) #name, offsetof(struct type, name)

static const struct field general_fields[] = {
	{ FIELD(opkit_settings, buffer_size), OPKIT_MIN_WORDS, OPKIT_MAX_WORDS },
	{ FIELD(opkit_settings, buffer_watershed), 0, OPKIT_MAX_WORDS },
	{ FIELD(opkit_settings, cpu_buffer_size), OPKIT_MIN_ENTRIES, OPKIT_MAX_ENTRIES },
	{ FIELD(opkit_settings, backtrace_depth), 0, OPKIT_MAX_DEPTH },
	{ FIELD(opkit_settings, idle), 0, 1 },
	{}
};

static const struct field source_fields[] = { { FIELD(opkit_source_settings, enabled), 0, 1 },
					      { FIELD(opkit_source_settings, count), 0, S64_MAX },
					      { FIELD(opkit_source_settings, rate), 1,
						OPKIT_MAX_RATE },
					      { FIELD(opkit_source_settings, kernel), 0, 1 },
					      { FIELD(opkit_source_settings, user), 0, 1 },
					      {} };

static const struct field counter_fields[] = {
	{ FIELD(opkit_source_settings, type), 0, PERF_TYPE_RAW },
	{ FIELD(opkit_source_settings, event), 0, U64_MAX },
	{ FIELD(opkit_source_settings, unit_mask), 0, U8_MAX },
	{ FIELD(opkit_source_settings, extra), 0, U32_MAX },
	{ FIELD(opkit_source_settings, config1), 0, U64_MAX },
	{ FIELD(opkit_source_settings, config2), 0, U64_MAX },
	{}
};

static const struct field stats_fields[] = {
	{ FIELD(opkit_stats, event_lost_overflow) },	{ FIELD(opkit_stats, sample_lost_no_mm) },
	{ FIELD(opkit_stats, sample_lost_no_mapping) }, { FIELD(opkit_stats, bt_lost_no_mapping) },
	{ FIELD(opkit_stats, file_lost_overflow) },	{}
};

static const struct field cpu_stats_fields[] = { { FIELD(opkit_cpu_stats, sample_received) },
						 { FIELD(opkit_cpu_stats, sample_lost_overflow) },
						 { FIELD(opkit_cpu_stats, sample_invalid_eip) },
						 { FIELD(opkit_cpu_stats, backtrace_aborted) },
						 { FIELD(opkit_cpu_stats, task_lost_overflow) },
						 { FIELD(opkit_cpu_stats, mapping_unchecked) },
						 {} };

static const struct field *field_of(struct file *file)
{
	return file_inode(file)->i_private;
}

static void *value_of(struct file *file)
{
	return d_inode(file->f_path.dentry->d_parent)->i_private + field_of(file)->offset;
}

static ssize_t setting_read(struct file *file, char __user *to, size_t size, loff_t *offset)
{
	return opkit_show_number(READ_ONCE(*(u64 *)value_of(file)), to, size, offset);
}

static ssize_t setting_write(struct file *file, const char __user *from, size_t size,
			     loff_t *offset)
{
	u64 value;
	int error = opkit_parse_number(file, from, size, *offset, &value);

	if (error)
		return error;
	if (value < field_of(file)->least || value > field_of(file)->most)
		return -EINVAL;
	mutex_lock(&opkit_lock);
	if (opkit_holder)
		error = -EBUSY;
	else
		WRITE_ONCE(*(u64 *)value_of(file), value);
	mutex_unlock(&opkit_lock);
	return error ?: (ssize_t)size;
}

static const struct file_operations setting_fops = {
	.owner = THIS_MODULE,
	.read = setting_read,
	.write = setting_write,
	.llseek = default_llseek,
};

static ssize_t statistic_read(struct file *file, char __user *to, size_t size, loff_t *offset)
{
	return opkit_show_number(atomic64_read(value_of(file)), to, size, offset);
}

static const struct file_operations statistic_fops = {
	.owner = THIS_MODULE,
	.read = statistic_read,
	.llseek = default_llseek,
};

static int add_fields(struct dentry *dir, const struct field *field, void *values,
		      const struct file_operations *fops)
{
	int error = 0;

	if (!dir)
		return -ENOMEM;
	d_inode(dir)->i_private = values;
	for (; field->name && !error; field++)
		error = opkit_add_file(dir, field->name, fops->write ? 0644 : 0444, fops,
				       (void *)field);
	return error;
}

static int add_counter(struct dentry *root, unsigned int index)
{
	struct opkit_source_settings *values = &opkit_settings.sources[index];
	struct dentry *dir;
	char name[12];
	int error;

	snprintf(name, sizeof(name), "%u", index);
	dir = opkit_add_dir(root, name);
	error = add_fields(dir, source_fields, values, &setting_fops);
	return error ?: add_fields(dir, counter_fields, values, &setting_fops);
}

static int add_cpu_stats(struct dentry *stats, unsigned long cpu)
{
	struct opkit_cpu_stats *values = per_cpu_ptr(&opkit_cpu_stats, cpu);
	struct dentry *dir;
	char name[24];
	int error;

	snprintf(name, sizeof(name), "cpu%lu", cpu);
	dir = opkit_add_dir(stats, name);
	error = add_fields(dir, cpu_stats_fields, values, &statistic_fops);
	return error ?: opkit_add_file(dir, "times", 0400, &opkit_times_fops, (void *)cpu);
}

int opkit_populate(struct dentry *root)
{
	struct dentry *stats = opkit_add_dir(root, "stats"), *timer = opkit_add_dir(root, "timer");
	struct opkit_source_settings *timer_values = &opkit_settings.sources[OPKIT_TIMER];
	int error = add_fields(root, general_fields, &opkit_settings, &setting_fops);
	unsigned int i;

	error = error ?: add_fields(timer, source_fields, timer_values, &setting_fops);
	error = error ?: add_fields(stats, stats_fields, &opkit_stats, &statistic_fops);
	for (i = 0; !opkit_timer_only && i < OPKIT_COUNTERS; i++)
		error = error ?: add_counter(root, i);
	for_each_possible_cpu(i)
		error = error ?: add_cpu_stats(stats, i);
	return error;
}

static void zero_fields(const struct field *field, void *values)
{
	for (; field->name; field++)
		atomic64_set(values + field->offset, 0);
}

void opkit_stats_reset(void)
{
	unsigned int cpu;

	zero_fields(stats_fields, &opkit_stats);
	for_each_possible_cpu(cpu)
		zero_fields(cpu_stats_fields, per_cpu_ptr(&opkit_cpu_stats, cpu));
}

void opkit_settings_init(void)
{
	unsigned int index;

	opkit_settings.buffer_size = 131072;
	opkit_settings.buffer_watershed = 32768;
	opkit_settings.cpu_buffer_size = 8192;
	for (index = 0; index < OPKIT_SOURCES; index++)
		opkit_settings.sources[index] = (struct opkit_source_settings){
			.enabled = index == OPKIT_TIMER,
			.rate = DEFAULT_RATE,
			.kernel = 1,
			.user = 1,
			.type = PERF_TYPE_RAW,
		};
}
