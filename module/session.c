// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A session lasts while `buffer` is open. Outside one, the module has no hook, counter, worker,
 * buffer or file reference, so unloading has nothing to race with.
 */
#include <linux/capability.h>
#include <linux/module.h>
#include <linux/pid_namespace.h>
#include <linux/slab.h>
#include <linux/string.h>

#include "opkit.h"

DEFINE_MUTEX(opkit_lock);
pid_t opkit_holder;
static bool enabled;
static char *session_dir;

/*
 * Teardown. Each step leaves nothing that could start what the next one waits for.
 * It is also the way back from a start that failed at any point.
 */
static void end_session(void)
{
	/* 1. Sources off, and their callbacks waited for: overflows, irq_work, task hooks. */
	opkit_sources_close();
	opkit_tasks_close();
	/* 2. Only they and opkit_lock's holder kick the worker, so it can be waited for. */
	opkit_stream_quiesce();
	/* 3. Nothing runs any more: drop the files, and free the memory. */
	opkit_files_close();
	opkit_stream_close();

	kfree(session_dir);
	session_dir = NULL;
	enabled = false;
	WRITE_ONCE(opkit_holder, 0);
}

static int begin_session(void)
{
	int error;

	opkit_files_open();
	error = opkit_stream_open();
	if (!error)
		error = opkit_sources_open();
	if (!error)
		error = opkit_tasks_open();
	if (error)
		end_session();
	else
		WRITE_ONCE(opkit_holder, current->tgid);
	return error;
}

static int buffer_open(struct inode *inode, struct file *file)
{
	int error;

	if (!perfmon_capable())
		return -EPERM;
	/* The stream's pids would mean other processes there. */
	if (task_active_pid_ns(current) != &init_pid_ns)
		return -EXDEV;
	mutex_lock(&opkit_lock);
	error = opkit_holder ? -EBUSY : begin_session();
	mutex_unlock(&opkit_lock);
	return error ?: stream_open(inode, file);
}

static int buffer_release(struct inode *inode, struct file *file)
{
	mutex_lock(&opkit_lock);
	end_session();
	mutex_unlock(&opkit_lock);
	return 0;
}

static const struct file_operations buffer_fops = {
	.owner = THIS_MODULE,
	.open = buffer_open,
	.read = opkit_stream_read,
	.poll = opkit_stream_poll,
	.release = buffer_release,
};

static ssize_t enable_read(struct file *file, char __user *to, size_t size, loff_t *offset)
{
	return opkit_show_number(READ_ONCE(enabled), to, size, offset);
}

static int set_enabled(bool enable)
{
	if (!opkit_holder)
		return enable ? -EINVAL : 0;
	if (enable == enabled)
		return 0;
	if (enable)
		opkit_stats_reset();
	opkit_sources_enable(enable);
	WRITE_ONCE(enabled, enable);
	if (!enable)
		opkit_stream_dump();
	return 0;
}

static ssize_t enable_write(struct file *file, const char __user *from, size_t size, loff_t *offset)
{
	u64 value;
	int error = opkit_parse_number(file, from, size, *offset, &value);

	if (error)
		return error;
	mutex_lock(&opkit_lock);
	error = set_enabled(value);
	mutex_unlock(&opkit_lock);
	return error ?: (ssize_t)size;
}

static const struct file_operations enable_fops = {
	.owner = THIS_MODULE,
	.read = enable_read,
	.write = enable_write,
	.llseek = default_llseek,
};

static ssize_t dump_write(struct file *file, const char __user *from, size_t size, loff_t *offset)
{
	mutex_lock(&opkit_lock);
	if (opkit_holder)
		opkit_stream_dump();
	mutex_unlock(&opkit_lock);
	return size;
}

static const struct file_operations dump_fops = {
	.owner = THIS_MODULE,
	.write = dump_write,
	.llseek = noop_llseek,
};

static ssize_t holder_read(struct file *file, char __user *to, size_t size, loff_t *offset)
{
	return opkit_show_number(READ_ONCE(opkit_holder), to, size, offset);
}

static const struct file_operations holder_fops = {
	.owner = THIS_MODULE,
	.read = holder_read,
	.llseek = default_llseek,
};

static ssize_t session_dir_read(struct file *file, char __user *to, size_t size, loff_t *offset)
{
	ssize_t result;
	char *copy;

	/* Anyone may read this, so their page faults must not hold the lock. */
	mutex_lock(&opkit_lock);
	copy = kstrdup(session_dir ?: "", GFP_KERNEL);
	mutex_unlock(&opkit_lock);
	if (!copy)
		return -ENOMEM;
	result = simple_read_from_buffer(to, size, offset, copy, strlen(copy));
	kfree(copy);
	return result;
}

/* The holder says where its samples go, for the message that turns a second user away. */
static ssize_t session_dir_write(struct file *file, const char __user *from, size_t size,
				 loff_t *offset)
{
	ssize_t result = -EPERM;
	char *text;

	if (*offset || size >= PATH_MAX)
		return -EINVAL;
	text = memdup_user_nul(from, size);
	if (IS_ERR(text))
		return PTR_ERR(text);
	mutex_lock(&opkit_lock);
	if (opkit_holder == current->tgid) {
		swap(session_dir, text);
		result = size;
	}
	mutex_unlock(&opkit_lock);
	kfree(text);
	return result;
}

static const struct file_operations session_dir_fops = {
	.owner = THIS_MODULE,
	.read = session_dir_read,
	.write = session_dir_write,
	.llseek = default_llseek,
};

int opkit_add_session_files(struct dentry *root)
{
	static const struct opkit_node files[] = {
		{ "buffer", 0400, &buffer_fops },
		{ "enable", 0644, &enable_fops },
		{ "dump", 0200, &dump_fops },
		{ "holder", 0444, &holder_fops },
		{ "session_dir", 0644, &session_dir_fops },
	};

	return opkit_add_files(root, files, ARRAY_SIZE(files));
}
