/* How much of a job a profile holds. */
#pragma once

#include "libop/notes.h"
#include "libop/profile.h"

/* For each job: how many of its ranks are there. */
void op_note_job_ranks(const struct op_profile *profile, struct op_notes *notes);
/* The nodes whose collectors have not ended. The profile must reach to the end of the job. */
void op_note_incomplete_nodes(const struct op_profile *profile, struct op_notes *notes);
