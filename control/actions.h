/* Carries out the actions of the state table, one call at a time for each session directory. */
#pragma once

#include "control/command.h"

/* The suffix of the lock that makes racing calls take turns. */
#define OP_CONTROL_LOCK "control"

/* Keeps the command's settings first. If the daemon cannot start with them, they are dropped. */
bool op_act(const struct op_command *command, struct op_notes *notes, struct op_err *err);
