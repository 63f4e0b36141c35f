/* opctl's state table, and the search for holders in a mock procfs. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <unistd.h>

#include "control/holders.h"
#include "control/states.h"
#include "tests/unit/mock_tree.h"

#define IN(state) (1U << OP_STATE_##state)
#define ANSWERING (IN(PAUSED) | IN(RUNNING))

/* The states in which each step can be taken. */
static const unsigned possible_in[OP_STEPS] = {
	[OP_STEP_SUCCEED] = IN(IDLE) | ANSWERING,
	[OP_STEP_REMARK] = IN(IDLE),
	[OP_STEP_REFUSE] = IN(IDLE) | IN(HUNG),
	[OP_STEP_LOAD] = IN(IDLE) | ANSWERING,
	[OP_STEP_UNLOAD] = IN(IDLE),
	[OP_STEP_LAUNCH] = IN(IDLE),
	[OP_STEP_CONFIGURE] = ANSWERING,
	[OP_STEP_TELL] = ANSWERING,
	[OP_STEP_IN_STORE] = IN(IDLE),
	[OP_STEP_COPY] = IN(IDLE) | ANSWERING,
	[OP_STEP_TOKEN] = IN(IDLE) | ANSWERING | IN(HUNG),
	[OP_STEP_END] = ANSWERING,
	[OP_STEP_KILL] = IN(HUNG),
};

static enum op_state after(enum op_step step, enum op_action action, enum op_state state)
{
	if (step == OP_STEP_END || step == OP_STEP_KILL)
		return OP_STATE_IDLE;
	if (step != OP_STEP_LAUNCH && step != OP_STEP_TELL)
		return state;
	if (action == OP_ACTION_START)
		return OP_STATE_RUNNING;
	return step == OP_STEP_LAUNCH || action == OP_ACTION_STOP ? OP_STATE_PAUSED : state;
}

static void walk(enum op_action action, enum op_state state)
{
	const struct op_transition *rule = op_transition_for(action, state);

	assert_int_not_equal(rule->steps[0], OP_STEP_NONE);
	for (size_t i = 0; i < OP_MAX_STEPS && rule->steps[i]; i++) {
		if (!(possible_in[rule->steps[i]] >> state & 1))
			fail_msg("action %d takes step %d in state %d", action, rule->steps[i],
				 state);
		if (rule->steps[i] == OP_STEP_TELL || rule->steps[i] == OP_STEP_END)
			assert_non_null(op_daemon_verb(action));
		state = after(rule->steps[i], action, state);
	}
	assert_int_equal(state, rule->next);
}

static void every_rule_is_possible_and_ends_where_it_says(void **unused)
{
	(void)unused;
	for (enum op_state state = 0; state < OP_STATES; state++) {
		for (enum op_action action = OP_ACTION_NONE + 1; action < OP_TABLE_ACTIONS;
		     action++)
			walk(action, state);
		assert_int_equal(op_transition_for(OP_ACTION_START, state)->next, OP_STATE_RUNNING);
		assert_int_equal(op_transition_for(OP_ACTION_SHUTDOWN, state)->next, OP_STATE_IDLE);
		assert_int_equal(op_transition_for(OP_ACTION_DEINIT, state)->next, OP_STATE_IDLE);
	}
}

static void mock_link(const char *name, const char *target)
{
	OP_AUTO_FREE char *path = mock_path(name);

	assert_int_equal(symlink(target, path), 0);
}

static void holders_are_known_or_suspected(void **unused)
{
	static const char *const drivers[] = { "sep5", "socperf3", "pax", "perfctr", "oprofile" };
	OP_AUTO_HOLDERS struct op_holders holders;

	(void)unused;
	mock_link("41/fd/3", "anon_inode:[eventfd]");
	mock_link("41/fd/4", "anon_inode:[perf_event]s");
	mock_link("42/fd/3", "anon_inode:[perf_event]");
	mock_link("42/fd/9", "anon_inode:[perf_event]");
	mock_file("42/comm", "papi\n");
	mock_file("sys/kernel/nmi_watchdog", "1\n");
	mock_file("modules",
		  "ext4 1 1 - Live\nsep5 1 0 - Live\nsocperf3 1 1 sep5, Live\nseparate 1 0\n"
		  "pax 1 0 - Live\nperfctr 1 0 - Live\noprofile 1 0 - Live\n");
	op_holders_find(mock_root, &holders);
	assert_int_equal(holders.all.count, 2 + OP_LENGTH(drivers));

	const struct op_holder *found = holders.all.at;

	assert_true(found[0].known && found[0].pid == 42 && found[0].events == 2);
	assert_string_equal(found[0].command, "papi");
	assert_true(found[1].known && found[1].kind == OP_HOLDER_WATCHDOG);
	assert_string_equal(found[1].remedy, "sysctl kernel.nmi_watchdog=0");
	for (size_t i = 0; i < OP_LENGTH(drivers); i++) {
		assert_false(found[2 + i].known);
		assert_string_equal(found[2 + i].name, drivers[i]);
		assert_non_null(strstr(found[2 + i].remedy, "rmmod"));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_rule_is_possible_and_ends_where_it_says),
		MOCK_TEST(holders_are_known_or_suspected),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
