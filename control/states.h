/* What each action does in each state of the daemon. */
#pragma once

#include "control/command.h"

enum op_state {
	OP_STATE_IDLE, /* no daemon, or one that was killed */
	OP_STATE_PAUSED,
	OP_STATE_RUNNING,
	OP_STATE_HUNG, /* it holds its lock, but does not answer */
	OP_STATES
};

enum op_step {
	OP_STEP_NONE,
	OP_STEP_SUCCEED, /* there is nothing to do */
	OP_STEP_REMARK,	 /* the same, with a note that there is no daemon */
	OP_STEP_REFUSE,	 /* fail, and say what the state is */
	OP_STEP_LOAD,	 /* what the backend needs */
	OP_STEP_UNLOAD,
	OP_STEP_LAUNCH,	   /* a daemon: sampling for --start, else paused */
	OP_STEP_CONFIGURE, /* have the daemon read the settings again */
	OP_STEP_TELL,	   /* have the daemon carry out the action */
	OP_STEP_IN_STORE,  /* carry it out here, holding the daemon's lock */
	OP_STEP_COPY,	   /* a stretch of time into a saved session */
	OP_STEP_TOKEN,	   /* put one out, or take it back */
	OP_STEP_END,	   /* ask the daemon to exit, and wait */
	OP_STEP_KILL,	   /* end it by signals */
	OP_STEPS
};

#define OP_MAX_STEPS 3

struct op_transition {
	enum op_state next;
	enum op_step steps[OP_MAX_STEPS]; /* in order, until one fails */
};

/* `action` is above OP_ACTION_NONE and below OP_TABLE_ACTIONS. */
const struct op_transition *op_transition_for(enum op_action action, enum op_state state);
/* The protocol's word for an action, or NULL if the daemon has no part in it. */
const char *op_daemon_verb(enum op_action action);
