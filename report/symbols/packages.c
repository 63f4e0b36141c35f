/* dpkg has no index, only a list of files for each package: megabytes in all. A package is mostly
 * named after its files, so the lists are read in order of likeness. */
#include "report/symbols/packages.h"

#include <dirent.h>

#include "libop/file.h"
#include "libop/text.h"

#define LARGEST_LIST (16 << 20)
#define SUFFIX ".list"

struct list {
	char *name; /* "PACKAGE.list" or "PACKAGE:ARCHITECTURE.list" */
	size_t likeness;
	bool read;
};

struct search {
	const struct op_packaged_file *files;
	size_t count;
	int folder;
	OP_ARRAY(struct list) lists;
	struct op_buffer text;
};

static const char *without_lib(const char *name)
{
	return op_starts_with(name, "lib") ? name + strlen("lib") : name;
}

/* The most letters that the package's name shares with the start of a part of the path. */
static size_t likeness(const char *package, const char *path)
{
	size_t most = 0;

	package = without_lib(package);
	for (const char *part = path; (part = strchr(part, '/'));) {
		size_t shared = 0;

		part = without_lib(part + 1);
		while (part[shared] && part[shared] == package[shared])
			shared++;
		most = OP_MAX(most, shared);
	}
	return most;
}

static bool has_line(const struct op_buffer *text, const char *line)
{
	size_t length = strlen(line);
	const unsigned char *end = text->bytes + text->size;

	for (const unsigned char *at = text->bytes;
	     text->size && (at = memmem(at, (size_t)(end - at), line, length)); at++)
		if (at > text->bytes && at[-1] == '\n' && at[length] == '\n')
			return true;
	return false;
}

/* With a merged /usr, a package may still list /lib and /bin. */
static bool lists_path(const struct op_buffer *text, const char *path)
{
	return has_line(text, path) ||
	       (op_starts_with(path, "/usr/") && has_line(text, path + strlen("/usr")));
}

static void read_list(struct search *search, struct list *list)
{
	size_t length = OP_MIN(strcspn(list->name, ":"), strlen(list->name) - strlen(SUFFIX));

	list->read = true;
	search->text.size = 0;
	op_read_file(search->folder, list->name, LARGEST_LIST, &search->text);
	for (size_t i = 0; i < search->count; i++)
		if (!*search->files[i].package && lists_path(&search->text, search->files[i].path))
			*search->files[i].package = op_strndup(list->name, length);
}

static void seek(struct search *search, const struct op_packaged_file *file)
{
	struct list *lists = search->lists.at;
	size_t most = 0;

	for (size_t i = 0; i < search->lists.count; i++) {
		lists[i].likeness = likeness(lists[i].name, file->path);
		most = OP_MAX(most, lists[i].likeness);
	}
	for (size_t level = most + 1; level-- > 0;)
		for (size_t i = 0; i < search->lists.count && !*file->package; i++)
			if (lists[i].likeness == level && !lists[i].read)
				read_list(search, &lists[i]);
}

void op_find_packages(const char *lists, const struct op_packaged_file *files, size_t count)
{
	OP_AUTO_DIR DIR *folder = count ? opendir(lists) : NULL;

	if (!folder)
		return;
	struct search search = { files, count, .folder = dirfd(folder) };

	for (const struct dirent *entry; (entry = readdir(folder));)
		if (op_ends_with(entry->d_name, SUFFIX))
			OP_PUSH(&search.lists)->name = op_strdup(entry->d_name);
	for (size_t i = 0; i < count; i++)
		if (!*files[i].package)
			seek(&search, &files[i]);
	for (size_t i = 0; i < search.lists.count; i++)
		free(search.lists.at[i].name);
	free(search.lists.at);
	op_buffer_free(&search.text);
}
