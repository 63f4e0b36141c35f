// SPDX-License-Identifier: GPL-2.0-or-later
/* Finds the mappings behind the current task's addresses, without ever waiting for its lock. */
#include <linux/mm.h>

#include "opkit.h"

static bool look_up(struct mm_struct *mm, unsigned long address, struct opkit_mapping *mapping)
{
	struct vm_area_struct *vma = find_vma(mm, address);

	if (!vma || address < vma->vm_start || !(vma->vm_flags & VM_EXEC))
		return false;
	mapping->start = vma->vm_start;
	mapping->end = vma->vm_end;
	mapping->offset = (u64)vma->vm_pgoff << PAGE_SHIFT;
	if (vma->vm_file)
		mapping->file = opkit_file_number(vma->vm_file);
	else if (vma->vm_start == (__force unsigned long)mm->context.vdso)
		mapping->file = OPKIT_FILE_VDSO;
	else
		mapping->file = OPKIT_FILE_ANONYMOUS;
	return true;
}

/* Extends `mappings` to cover `address`, unless they already do. */
static bool cover(struct mm_struct *mm, u64 address, struct opkit_mapping *mappings, u16 *count)
{
	unsigned int i;

	for (i = 0; i < *count; i++)
		if (address >= mappings[i].start && address < mappings[i].end)
			return true;
	if (*count == OPKIT_MAX_MAPPINGS || !look_up(mm, address, &mappings[*count]))
		return false;
	++*count;
	return true;
}

static void cover_frames(struct mm_struct *mm, struct opkit_sample *sample)
{
	u64 *frames = sample->frames + sample->kernel_frames;
	struct opkit_mapping *mappings = (void *)(frames + sample->user_frames);
	unsigned int good = 0;

	while (good < sample->user_frames && cover(mm, frames[good], mappings, &sample->mappings))
		good++;
	if (good == sample->user_frames)
		return;

	/* Code without frame pointers leads the walk astray: cut it at the first non-address. */
	if (good || sample->kernel_frames) {
		atomic64_inc(&opkit_stats.bt_lost_no_mapping);
		sample->user_frames = good;
		memmove(frames + good, mappings, sample->mappings * sizeof(*mappings));
	} else {
		atomic64_inc(&opkit_stats.sample_lost_no_mapping);
		sample->user_frames = 1;
	}
}

void opkit_add_mappings(struct opkit_sample *sample)
{
	struct mm_struct *mm = opkit_user_mm();

	if (!sample->user_frames)
		return;
	/* An NMI that came while interrupts were off may be followed up after a context switch. */
	if (!mm || current->pid != sample->header.tid) {
		atomic64_inc(&opkit_stats.sample_lost_no_mm);
		return;
	}
	if (!mmap_read_trylock(mm)) {
		atomic64_inc(&this_cpu_ptr(&opkit_cpu_stats)->mapping_unchecked);
		return;
	}
	cover_frames(mm, sample);
	mmap_read_unlock(mm);
}

void opkit_find_program(struct opkit_mapping *program)
{
	struct mm_struct *mm = opkit_user_mm();

	if (!mm || !mmap_read_trylock(mm))
		return;
	look_up(mm, mm->start_code, program);
	mmap_read_unlock(mm);
}
