// SPDX-License-Identifier: GPL-2.0-or-later
/* Takes a sample. All but opkit_flush_slots() may run in an NMI. */
#include <linux/ptrace.h>
#include <linux/sched/task_stack.h>
#include <linux/stacktrace.h>
#include <linux/uaccess.h>

#include "opkit.h"

#ifdef CONFIG_X86_64
static bool read_frame(struct pt_regs *regs, unsigned long at, u64 frame[2])
{
	const void __user *from = (const void __user *)at;
	u32 narrow[2];

	if (user_64bit_mode(regs))
		return !copy_from_user_nmi(frame, from, 2 * sizeof(*frame));
	if (copy_from_user_nmi(narrow, from, sizeof(narrow)))
		return false;
	frame[0] = narrow[0];
	frame[1] = narrow[1];
	return true;
}
#else
static bool read_frame(struct pt_regs *regs, unsigned long at, u64 frame[2])
{
	if (compat_user_mode(regs) ||
	    copy_from_user_nofault(frame, (const void __user *)at, 2 * sizeof(*frame)))
		return false;
	/* The bits above an address may hold its signature. */
	frame[1] &= TASK_SIZE_64 - 1;
	return true;
}
#endif

static unsigned int walk_user(struct pt_regs *regs, u64 *frames, unsigned int room)
{
	unsigned long at = frame_pointer(regs);
	unsigned int count = 0;
	u64 frame[2]; /* the caller's frame pointer, and the return address */

	frames[count++] = instruction_pointer(regs);
	while (count < room && at) {
		if (!IS_ALIGNED(at, sizeof(u32)) || !read_frame(regs, at, frame)) {
			atomic64_inc(&this_cpu_ptr(&opkit_cpu_stats)->backtrace_aborted);
			break;
		}
		frames[count++] = frame[1];
		/* Callers lie above their callees; anything else could be a loop. */
		at = frame[0] > at ? frame[0] : 0;
	}
	return count;
}

/* The walk that every architecture exports starts here, so drop all that precedes the pc. */
static unsigned int walk_kernel(struct pt_regs *regs, u64 *frames, unsigned int room)
{
	unsigned long pc = instruction_pointer(regs);
	unsigned int count, first;

	if (room > 1) {
		count = stack_trace_save((unsigned long *)frames, room + OPKIT_SPARE_FRAMES, 0);
		for (first = 0; first < count; first++) {
			if (frames[first] != pc)
				continue;
			count = min(count - first, room);
			memmove(frames, frames + first, count * sizeof(*frames));
			return count;
		}
		atomic64_inc(&this_cpu_ptr(&opkit_cpu_stats)->backtrace_aborted);
	}
	frames[0] = pc;
	return 1;
}

static void fill_sample(struct opkit_sample *sample, struct pt_regs *regs)
{
	unsigned int room = max_t(unsigned int, opkit_settings.backtrace_depth, 1);

	if (!user_mode(regs)) {
		sample->flags = OPKIT_IN_KERNEL;
		sample->kernel_frames = walk_kernel(regs, sample->frames, room);
		room -= sample->kernel_frames;
		if (!room || !opkit_user_mm())
			return;
		regs = task_pt_regs(current);
		if (!user_mode(regs))
			return;
	}
	sample->user_frames = walk_user(regs, sample->frames + sample->kernel_frames, room);
}

static struct opkit_sample *slot_at(struct opkit_cpu *buffers, unsigned int slot)
{
	return buffers->slots + slot * OPKIT_SAMPLE_BYTES(opkit_settings.backtrace_depth);
}

/* Runs with interrupts off, at a point where the interrupted code had them on. */
void opkit_flush_slots(struct irq_work *work)
{
	struct opkit_cpu *buffers = container_of(work, struct opkit_cpu, flush);
	unsigned long ready = xchg(&buffers->ready, 0);
	unsigned int slot;

	for_each_set_bit(slot, &ready, OPKIT_SLOTS) {
		struct opkit_sample *sample = slot_at(buffers, slot);

		opkit_add_mappings(sample);
		sample->header.size =
			struct_size(sample, frames, sample->kernel_frames + sample->user_frames) +
			sample->mappings * sizeof(struct opkit_mapping);
		opkit_ring_put(&sample->header);
		clear_bit_unlock(slot, &buffers->claimed);
	}
}

void opkit_capture(unsigned int source, u64 weight, struct pt_regs *regs)
{
	struct opkit_cpu_stats *stats = this_cpu_ptr(&opkit_cpu_stats);
	struct opkit_cpu *buffers = this_cpu_read(opkit_cpus);
	struct opkit_sample *sample;
	unsigned int slot = 0;

	if (is_idle_task(current) && !opkit_settings.idle)
		return;
	atomic64_inc(&stats->sample_received);
	/* It is passed on all the same, for the reader to count as a sample without a mapping. */
	if (!instruction_pointer(regs))
		atomic64_inc(&stats->sample_invalid_eip);

	while (test_and_set_bit_lock(slot, &buffers->claimed)) {
		if (++slot == OPKIT_SLOTS) {
			opkit_count_drop(buffers, OPKIT_SAMPLE);
			return;
		}
	}
	sample = slot_at(buffers, slot);
	*sample = (struct opkit_sample){
		.header = opkit_header_for(OPKIT_SAMPLE, 0, current),
		.weight = weight,
		.source = source,
	};
	fill_sample(sample, regs);
	/* Only this CPU touches its slots, so the compiler's order is enough. */
	barrier();
	set_bit(slot, &buffers->ready);

	/* The timer is an ordinary interrupt. A counter may be an NMI, inside any lock. */
	if (source == OPKIT_TIMER)
		opkit_flush_slots(&buffers->flush);
	else
		irq_work_queue(&buffers->flush);
}
