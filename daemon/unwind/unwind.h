/* From a sample's registers, stack bytes and chains to its callers. */
#pragma once

#include <pthread.h>

#include "daemon/process/maps.h"

#define OP_MAX_STACK_DEPTH 65535
#define OP_DEFAULT_STACK_DEPTH 256 /* for waits, when no depth was asked for */

struct op_code_place {
	struct op_image *image; /* borrowed */
	struct op_fileoff offset;
};

/* The address space that a sample was taken in. */
struct op_space {
	struct op_images *images; /* for the kernel's code */
	struct op_maps *maps;
	bool has_user_side; /* false for a kernel thread */
};

static inline bool op_space_locate(const struct op_space *space, struct op_runaddr address,
				   bool in_kernel, struct op_code_place *place)
{
	if (in_kernel) {
		place->image = op_images_kernel_at(space->images, address, &place->offset);
		return place->image;
	}

	const struct op_map *map = op_maps_find(space->maps, address);

	if (map)
		*place = (struct op_code_place){ map->image, op_map_offset(map, address) };
	return map;
}

/* Innermost first, without the sampled place itself; offsets as in struct op_frame_row.
 * `callers` lasts until the next call. */
struct op_stack {
	const struct op_code_place *callers;
	unsigned depth;
	enum op_stack_end end;
	uint64_t bytes; /* of the copied stack that its frames take */
};

struct op_unwinder;

struct op_unwinder *op_unwinder_create(const struct op_settings *settings);
void op_unwinder_configure(struct op_unwinder *unwinder, const struct op_settings *settings);
void op_unwinder_destroy(struct op_unwinder *unwinder);
/* One for another thread, with the same settings and tables. It holds `lock` to use those and the
 * kernel's images, and is destroyed before `owner` changes. */
struct op_unwinder *op_unwinder_share(struct op_unwinder *owner, pthread_mutex_t *lock);
/* Takes in the tables that have been built, as the owner's op_unwind does. No other may be at work.
 */
void op_unwinder_collect(struct op_unwinder *owner);
/* False, only if `may_wait`, when a table that it needs is about to be ready. */
bool op_unwind(struct op_unwinder *unwinder, const struct op_sample *sample,
	       const struct op_space *space, bool may_wait, struct op_stack *stack);
/* Under memory pressure: drops tables, the least used first. */
void op_unwinder_shrink(struct op_unwinder *unwinder);
