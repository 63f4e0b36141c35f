/* When the daemon may look less often, and whose owner it takes on trust. */
#include "daemon/process/routine.h"

#include "daemon/record.h"
#include "libop/clock.h"
#include "tests/unit/unit.h"

static struct op_routine routine;
static int64_t now;
static op_launch compile;

static int set_up(void **state __attribute__((unused)))
{
	op_routine_init(&routine);
	now = OP_MINUTE;
	compile = op_launch_of("/usr/bin/gcc", "cc1", 1000, "/build");
	return 0;
}

static int tear_down(void **state __attribute__((unused)))
{
	op_routine_free(&routine);
	return 0;
}

static void see_every(int milliseconds, unsigned times)
{
	while (times--)
		op_routine_saw(&routine, compile, true, now += milliseconds * OP_MILLISECOND);
}

TEST(it_takes_a_second_of_frequent_launches_and_ends_with_them)
{
	see_every(300, 20);
	assert_false(op_routine_holds(&routine, now));
	see_every(1, 999);
	assert_false(op_routine_holds(&routine, now));
	see_every(1, 1);
	assert_true(op_routine_holds(&routine, now));
	assert_false(op_routine_holds(&routine, now + 300 * OP_MILLISECOND));
}

TEST(a_launch_is_trusted_after_eight_sightings)
{
	see_every(10, 7);
	assert_false(op_routine_missed(&routine, compile, now));
	see_every(10, 1);
	assert_true(op_routine_missed(&routine, compile, now));
}

TEST(trust_does_not_spread_and_a_stranger_ends_the_routine)
{
	const op_launch strangers[] = {
		op_launch_of("/usr/bin/sudo", "cc1", 1000, "/build"),
		op_launch_of("/usr/bin/gcc", "as", 1000, "/build"),
		op_launch_of("/usr/bin/gcc", "cc1", 0, "/build"),
		op_launch_of("/usr/bin/gcc", "cc1", 1000, "/"),
	};

	for (size_t i = 0; i < sizeof(strangers) / sizeof(*strangers); i++) {
		see_every(100, 11);
		assert_true(op_routine_missed(&routine, compile, now));
		assert_true(op_routine_holds(&routine, now));
		assert_false(op_routine_missed(&routine, strangers[i], now));
		assert_false(op_routine_holds(&routine, now));
	}
}

TEST(an_unknown_launcher_is_never_trusted)
{
	compile = op_launch_of("/usr/bin/gcc", "cc1", OP_NO_USER, NULL);
	see_every(100, 20);
	assert_false(op_routine_missed(&routine, compile, now));
}

TEST(one_change_of_owner_ends_the_trust_for_good)
{
	see_every(100, 20);
	op_routine_saw(&routine, compile, false, now);
	assert_false(op_routine_holds(&routine, now));
	for (op_launch other = 1; other < 10000; other++)
		op_routine_saw(&routine, other, true, now);
	see_every(100, 1000);
	assert_false(op_routine_missed(&routine, compile, now));
}

TEST(endless_kinds_of_launch_take_bounded_memory)
{
	for (op_launch launch = 1; launch < 100000; launch++)
		op_routine_saw(&routine, launch, launch % 2, now);
	assert_true(op_table_bytes(&routine.launches) < 256 << 10);
}

#define CASE(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		CASE(it_takes_a_second_of_frequent_launches_and_ends_with_them),
		CASE(a_launch_is_trusted_after_eight_sightings),
		CASE(trust_does_not_spread_and_a_stranger_ends_the_routine),
		CASE(an_unknown_launcher_is_never_trusted),
		CASE(one_change_of_owner_ends_the_trust_for_good),
		CASE(endless_kinds_of_launch_take_bounded_memory),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
