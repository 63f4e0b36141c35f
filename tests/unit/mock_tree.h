/* A scratch tree of small files, standing in for sysfs or procfs in one test. */
#pragma once

#include <fcntl.h>

#include "libop/file.h"

static char *mock_root;

static int mock_tree_create(void **state)
{
	(void)state;
	mock_root = op_format("%s/opkit-mock.XXXXXX", getenv("TMPDIR") ?: "/tmp");
	return mkdtemp(mock_root) ? 0 : -1;
}

static int mock_tree_remove(void **state)
{
	bool removed = op_remove_tree(AT_FDCWD, mock_root);

	(void)state;
	free(mock_root);
	return removed ? 0 : -1;
}

/* Makes the directories on the way. The caller frees the whole path. */
static char *mock_path(const char *name)
{
	char *path = op_format("%s/%s", mock_root, name);
	OP_AUTO_FREE char *folder = op_strndup(path, (size_t)(op_base_name(path) - path - 1));

	assert_true(op_make_dirs(folder, 0755));
	return path;
}

static void mock_file(const char *name, const char *text)
{
	OP_AUTO_FREE char *path = mock_path(name);
	OP_AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0644);

	assert_true(op_write_all(fd, text, strlen(text)));
}

#define MOCK_TEST(test) cmocka_unit_test_setup_teardown(test, mock_tree_create, mock_tree_remove)
