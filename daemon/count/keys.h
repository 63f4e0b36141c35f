/* What a sample is counted under, in the tick under way. */
#pragma once

#include "daemon/count/attribute.h"

bool op_is_kernel_task(const struct op_attributor *attributor, const struct op_thread *thread);
/* Gives the sample's address space and, if its fate is OP_STORED, all of its key but the stack. */
enum op_fate op_place_sample(struct op_attributor *attributor, const struct op_record *record,
			     struct op_count_key *key, struct op_space *space);
/* False if the sample should be offered again. */
bool op_find_stack(const struct op_attributor *attributor, struct op_unwinder *unwinder,
		   const struct op_sample *sample, const struct op_space *space,
		   struct op_stack *stack);
/* Both of those, with the stack in the key. */
bool op_key_of_sample(struct op_attributor *attributor, const struct op_record *record,
		      struct op_count_key *key, enum op_fate *fate);
/* For a thread at no known place, without a stack. */
enum op_fate op_key_of_thread(struct op_attributor *attributor, struct op_thread *thread,
			      uint32_t cpu, unsigned event, struct op_count_key *key);
/* For an address in the record's process that may be a global variable's; else 0. Only code
 * mappings are known, so its offset counts on from the code below it. */
op_id op_frame_of_data(struct op_attributor *attributor, const struct op_record *record,
		       struct op_runaddr address);
