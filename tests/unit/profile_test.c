/* Label sets, and copying between profiles. */
#include "libop/profile_copy.h"
#include "tests/unit/unit.h"

TEST(a_set_of_labels_has_one_id_in_any_order)
{
	OP_AUTO_PROFILE struct op_profile *p = op_profile_create();
	op_id forward = op_add_label(p, op_add_label(p, 0, "comm", "sh"), "user", "7");
	op_id backward = op_add_label(p, op_add_label(p, 0, "user", "7"), "comm", "ls");

	assert_int_not_equal(forward, backward);
	assert_int_equal(op_add_label(p, backward, "comm", "sh"), forward);
	assert_string_equal(op_label_value(p, backward, "comm"), "ls");
	assert_null(op_label_value(p, forward, "cpu"));
}

static op_id add_slice(struct op_profile *profile, int64_t from)
{
	return op_table_add(&profile->slices,
			    &(struct op_slice_row){ .from = from, .to = from + 1 });
}

static op_id add_image(struct op_profile *profile, const char *path)
{
	return op_table_add(&profile->images,
			    &(struct op_image_row){ .path = op_intern(profile, path) });
}

TEST(copying_merges_some_slices_and_skips_others)
{
	OP_AUTO_PROFILE struct op_profile *from = op_profile_create();
	OP_AUTO_PROFILE struct op_profile *to = op_profile_create();
	OP_AUTO_COPIER struct op_copier copier;

	for (int64_t time = 1; time <= 3; time++) {
		struct op_count_key key = { .slice = add_slice(from, time) };

		key.image = add_image(from, time == 3 ? "/skipped" : "/kept");
		op_add_count(from, &key, (uint64_t)time, 100);
		op_add_loss(from, key.slice, 0, "overflow", 10);
	}
	op_copier_init(&copier, to, from);
	copier.slices[1] = copier.slices[2] = add_slice(to, 0);
	copier.slices[3] = OP_COPY_SKIP;
	op_copy_all(&copier);
	assert_int_equal(to->counts.count, 1);
	assert_int_equal(op_count_at(to, 1)->samples, 3);
	assert_int_equal(op_count_at(to, 1)->weight, 200);
	assert_int_equal(op_loss_at(to, 1)->samples, 20);
	assert_int_equal(to->images.count, 1);
	assert_string_equal(op_text(to, op_image_at(to, 1)->path), "/kept");
}

TEST(a_stack_of_any_depth_is_copied_whole)
{
	enum { DEPTH = 300000 };
	OP_AUTO_PROFILE struct op_profile *from = op_profile_create();
	OP_AUTO_PROFILE struct op_profile *to = op_profile_create();
	OP_AUTO_COPIER struct op_copier copier;
	op_id image = add_image(from, "/deep"), frame = op_add_stack_end(from, OP_STACK_TOO_DEEP);

	for (uint64_t depth = 1; depth <= DEPTH; depth++)
		frame = op_add_frame(from, frame, image, (struct op_fileoff){ depth });
	op_add_stack_end(to, OP_STACK_WHOLE);
	op_copier_init(&copier, to, from);
	op_copy_stack(&copier, DEPTH / 2);
	frame = op_copy_stack(&copier, frame);
	for (uint64_t depth = DEPTH; depth; depth--, frame = op_frame_at(to, frame)->caller)
		assert_int_equal(op_frame_at(to, frame)->offset.v, depth);
	assert_int_equal(frame, op_add_stack_end(to, OP_STACK_TOO_DEEP));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_set_of_labels_has_one_id_in_any_order),
		cmocka_unit_test(copying_merges_some_slices_and_skips_others),
		cmocka_unit_test(a_stack_of_any_depth_is_copied_whole),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
