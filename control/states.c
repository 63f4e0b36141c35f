/* The state table. */
#include "control/states.h"

#define RULE(next, a, b, c, ...)                              \
	{                                                     \
		OP_STATE_##next,                              \
		{                                             \
			OP_STEP_##a, OP_STEP_##b, OP_STEP_##c \
		}                                             \
	}
#define TO(next, ...) RULE(next, __VA_ARGS__, NONE, NONE)

static const struct {
	const char *verb;
	struct op_transition in[OP_STATES];
} table[OP_TABLE_ACTIONS] = {
	/* clang-format off */
	/* Each action's rules are for an idle, a paused, a running and a hung daemon. */
	[OP_ACTION_INIT] = { NULL, {
		TO(IDLE, LOAD), TO(PAUSED, SUCCEED), TO(RUNNING, SUCCEED), TO(HUNG, REFUSE) } },
	[OP_ACTION_SETUP] = { NULL, {
		TO(IDLE, SUCCEED), TO(PAUSED, SUCCEED), TO(RUNNING, SUCCEED), TO(HUNG, REFUSE) } },
	[OP_ACTION_START_DAEMON] = { NULL, {
		TO(PAUSED, LOAD, LAUNCH), TO(PAUSED, SUCCEED), TO(RUNNING, SUCCEED),
		TO(PAUSED, KILL, LOAD, LAUNCH) } },
	[OP_ACTION_START] = { "start", {
		TO(RUNNING, LOAD, LAUNCH), TO(RUNNING, LOAD, CONFIGURE, TELL),
		TO(RUNNING, LOAD, CONFIGURE), TO(RUNNING, KILL, LOAD, LAUNCH) } },
	[OP_ACTION_DUMP] = { "dump", {
		TO(IDLE, REFUSE), TO(PAUSED, TELL), TO(RUNNING, TELL), TO(HUNG, REFUSE) } },
	[OP_ACTION_STOP] = { "stop", {
		TO(IDLE, REMARK), TO(PAUSED, TELL), TO(PAUSED, TELL), TO(HUNG, REFUSE) } },
	[OP_ACTION_SHUTDOWN] = { "shutdown", {
		TO(IDLE, REMARK), TO(IDLE, END), TO(IDLE, END), TO(IDLE, KILL) } },
	[OP_ACTION_RESET] = { "reset", {
		TO(IDLE, IN_STORE), TO(PAUSED, TELL), TO(RUNNING, TELL), TO(HUNG, REFUSE) } },
	[OP_ACTION_SAVE] = { "save", {
		TO(IDLE, IN_STORE), TO(PAUSED, TELL), TO(RUNNING, TELL), TO(HUNG, REFUSE) } },
	[OP_ACTION_COPY] = { "flush", {
		TO(IDLE, COPY), TO(PAUSED, COPY), TO(RUNNING, TELL, COPY), TO(HUNG, REFUSE) } },
	[OP_ACTION_PURGE] = { "purge", {
		TO(IDLE, IN_STORE), TO(PAUSED, TELL), TO(RUNNING, TELL), TO(HUNG, REFUSE) } },
	[OP_ACTION_DEINIT] = { "shutdown", {
		TO(IDLE, UNLOAD), TO(IDLE, END, UNLOAD), TO(IDLE, END, UNLOAD),
		TO(IDLE, KILL, UNLOAD) } },
	[OP_ACTION_RELEASE] = { "tokens", {
		TO(IDLE, TOKEN), TO(PAUSED, TOKEN, TELL), TO(RUNNING, TOKEN, TELL),
		TO(HUNG, REFUSE) } },
	/* A hung daemon that wakes finds the token gone. */
	[OP_ACTION_RECLAIM] = { "tokens", {
		TO(IDLE, TOKEN), TO(PAUSED, TOKEN, TELL), TO(RUNNING, TOKEN, TELL),
		TO(HUNG, TOKEN) } },
	[OP_ACTION_YIELD] = { "tokens", {
		TO(IDLE, TOKEN), TO(PAUSED, TOKEN, TELL), TO(RUNNING, TOKEN, TELL),
		TO(HUNG, REFUSE) } },
	/* clang-format on */
};

const struct op_transition *op_transition_for(enum op_action action, enum op_state state)
{
	return &table[action].in[state];
}

const char *op_daemon_verb(enum op_action action)
{
	return table[action].verb;
}
