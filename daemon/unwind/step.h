/* One step outward on a user stack: from a frame's registers and rule to its caller's. */
#pragma once

#include "daemon/unwind/rules.h"
#include "libop/profile.h"

struct op_register {
	uint64_t value;
	bool known;
};

struct op_walk {
	const struct op_user_state *user;
	struct op_cursor chain; /* the kernel's walk along the frame pointers */
	struct op_abi abi;
	uint64_t bottom; /* the address of the first copied byte */

	struct op_runaddr pc;
	uint64_t stack_pointer;
	struct op_register frame_pointer, spare;
	bool innermost;	       /* every sampled register still holds */
	bool interrupted;      /* pc is the next instruction to run, and not a return address */
	bool on_chain;	       /* past the copied bytes: only pc holds, and `chain` has the rest */
	enum op_stack_end end; /* why the last step failed */
};

/* False when the sample lacks the registers. */
bool op_walk_begin(struct op_walk *walk, const struct op_sample *sample);
/* These two are false, with walk->end set, when the caller cannot be known. */
bool op_step_by_rule(struct op_walk *walk, const struct op_rule *rule);
bool op_step_by_frame_pointer(struct op_walk *walk);
/* For an interrupted frame: what its return address would be if it had not set up its frame
 * pointer yet, or had already given it back. False when nothing suggests so. */
bool op_walk_frameless_return(const struct op_walk *walk, struct op_runaddr *address);
