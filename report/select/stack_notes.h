/* What a report says about its stacks and its waits. */
#pragma once

#include "libop/notes.h"
#include "libop/profile.h"

/* The share of samples whose stacks are whole, and the main reasons for the rest. */
void op_note_stack_ends(const struct op_profile *profile, struct op_notes *notes);
/* How the time off the CPU divides into classes, if the counts still have that label. */
void op_note_wait_classes(const struct op_profile *profile, struct op_notes *notes);
