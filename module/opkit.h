/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The parts of opkit.ko. Data flows one way:
 *
 *   sources.c -> capture.c -> a slot -> mappings.c -+-> a CPU's ring -> stream.c -> `buffer`
 *   (interrupt or NMI)        (interrupt)  tasks.c -+                   (a worker)
 *
 * session.c starts and ends them all, and fs.c and settings.c are their controls.
 *
 * Locks, outermost first: opkit_lock, the CPU hotplug lock, sources_lock, files_lock.
 * An NMI takes none.
 */
#ifndef OPKIT_H
#define OPKIT_H

#include <linux/fs.h>
#include <linux/irq_work.h>
#include <linux/kfifo.h>
#include <linux/mutex.h>
#include <linux/percpu.h>
#include <linux/poll.h>
#include <linux/sched.h>
#include <linux/timekeeping.h>

#include "abi.h"

#if !defined(CONFIG_X86_64) && !defined(CONFIG_ARM64)
#error "opkit.ko supports x86-64 and arm64"
#endif
#if !defined(CONFIG_PERF_EVENTS) || !defined(CONFIG_TRACEPOINTS) || !defined(CONFIG_STACKTRACE)
#error "opkit.ko needs CONFIG_PERF_EVENTS, CONFIG_TRACEPOINTS and CONFIG_STACKTRACE"
#endif
#ifdef CONFIG_PREEMPT_RT
#error "opkit.ko tries mmap_lock in an interrupt, which PREEMPT_RT forbids"
#endif

/* Enough for every source to fire in one NMI. */
#define OPKIT_SLOTS OPKIT_SOURCES
#define OPKIT_MAX_MAPPINGS 32
/* Room for the handler's own frames, which a kernel backtrace starts with. */
#define OPKIT_SPARE_FRAMES 32
#define OPKIT_SAMPLE_BYTES(depth)                                                     \
	(sizeof(struct opkit_sample) + ((depth) + OPKIT_SPARE_FRAMES) * sizeof(u64) + \
	 OPKIT_MAX_MAPPINGS * sizeof(struct opkit_mapping))

struct opkit_source_settings {
	u64 enabled, count, rate, kernel, user;
	u64 type, event, unit_mask, extra, config1, config2;
};

/* Written under opkit_lock, and only while `buffer` is closed. */
struct opkit_settings {
	u64 buffer_size, buffer_watershed, cpu_buffer_size, backtrace_depth, idle;
	struct opkit_source_settings sources[OPKIT_SOURCES];
};

struct opkit_stats {
	atomic64_t event_lost_overflow, sample_lost_no_mm, sample_lost_no_mapping;
	atomic64_t bt_lost_no_mapping, file_lost_overflow;
};

struct opkit_cpu_stats {
	atomic64_t sample_received, sample_lost_overflow, sample_invalid_eip, backtrace_aborted;
	atomic64_t task_lost_overflow, mapping_unchecked;
};

/* A CPU's buffers. They stay while it is offline, until `buffer` is closed. */
struct opkit_cpu {
	/* A slot is claimed, filled, marked ready, and then moved to the ring and freed. */
	unsigned long claimed, ready;
	void *slots;
	struct irq_work flush;

	/* Written by this CPU with interrupts off, a whole record at a time; read by the worker. */
	struct kfifo ring;
	void *ring_bytes;
	unsigned int due; /* the worker's: bytes of the ring that belong to this pass */
	atomic64_t unreported_samples, unreported_tasks;
};

/* settings.c */
extern struct opkit_settings opkit_settings;
extern struct opkit_stats opkit_stats;
DECLARE_PER_CPU(struct opkit_cpu_stats, opkit_cpu_stats);
void opkit_settings_init(void);
void opkit_stats_reset(void);
int opkit_populate(struct dentry *root);

/* fs.c */
struct opkit_node {
	const char *name;
	umode_t mode;
	const struct file_operations *fops;
	void *data;
};

extern bool opkit_timer_only;
struct dentry *opkit_add_dir(struct dentry *parent, const char *name);
int opkit_add_file(struct dentry *parent, const char *name, umode_t mode,
		   const struct file_operations *fops, void *data);
int opkit_add_files(struct dentry *parent, const struct opkit_node *files, size_t count);
ssize_t opkit_show_number(u64 value, char __user *to, size_t size, loff_t *offset);
int opkit_parse_number(struct file *file, const char __user *from, size_t size, loff_t offset,
		       u64 *value);

/* session.c */
extern struct mutex opkit_lock;
extern pid_t opkit_holder; /* who opened `buffer`, or 0 */
int opkit_add_session_files(struct dentry *root);

/* sources.c */
bool opkit_has_counters(void);
int opkit_sources_open(void);
void opkit_sources_enable(bool enable);
void opkit_sources_close(void);
extern const struct file_operations opkit_times_fops;

/* capture.c */
void opkit_capture(unsigned int source, u64 weight, struct pt_regs *regs);
void opkit_flush_slots(struct irq_work *work);

/* mappings.c */
void opkit_add_mappings(struct opkit_sample *sample);
void opkit_find_program(struct opkit_mapping *program);

/* files.c */
void opkit_files_open(void);
u64 opkit_file_number(struct file *file);
bool opkit_define_files(void);
void opkit_files_close(void);

/* tasks.c */
int opkit_tasks_open(void);
void opkit_tasks_close(void);

/* stream.c */
DECLARE_PER_CPU(struct opkit_cpu *, opkit_cpus);
int opkit_stream_open(void);
int opkit_stream_add_cpu(unsigned int cpu);
void opkit_count_drop(struct opkit_cpu *buffers, enum opkit_kind kind);
void opkit_ring_put(const struct opkit_header *record);
bool opkit_stream_put(const struct opkit_header *record);
void opkit_stream_kick(void);
void opkit_stream_dump(void);
ssize_t opkit_stream_read(struct file *file, char __user *to, size_t size, loff_t *offset);
__poll_t opkit_stream_poll(struct file *file, poll_table *wait);
void opkit_stream_quiesce(void);
void opkit_stream_close(void);

/* For a record about `task`, here and now. Safe in an NMI. */
static inline struct opkit_header opkit_header_for(enum opkit_kind kind, size_t size,
						   const struct task_struct *task)
{
	return (struct opkit_header){
		.kind = kind,
		.size = size,
		.cpu = smp_processor_id(),
		.time = ktime_get_mono_fast_ns(),
		.pid = task->tgid,
		.tid = task->pid,
	};
}

/* A kernel thread may borrow an address space, but never runs in it. */
static inline struct mm_struct *opkit_user_mm(void)
{
	return current->flags & PF_KTHREAD ? NULL : current->mm;
}

#endif
