/* A pause is recorded tick by tick, and is one gap. */
#pragma once

#include "libop/profile.h"

/* Joins gaps that touch and are otherwise alike, and leaves all in order of time. */
void op_join_gaps(struct op_profile *profile);
