/* Makes the lists of many modules in one pass, and finds one of them again. */
#include "daemon/images/module_lists.h"

struct maker {
	const struct op_module *modules, *current;
	size_t count;
	struct op_symbol_writer *list; /* the current module's, from its first function on */
	struct op_buffer *lists;
};

static void end_module(struct maker *maker)
{
	if (!maker->list)
		return;

	struct op_identity identity = op_symbol_writer_finish(maker->list);
	size_t size;
	const void *bytes = op_symbol_writer_bytes(maker->list, &size);

	op_put(maker->lists, &maker->current->key, sizeof(maker->current->key));
	op_put(maker->lists, &identity, sizeof(identity));
	op_put_varint(maker->lists, size);
	op_put(maker->lists, bytes, size);
	op_symbol_writer_destroy(maker->list);
	maker->list = NULL;
}

static const struct op_module *module_named(const struct maker *maker, const char *name)
{
	for (size_t i = 0; i < maker->count; i++)
		if (!strcmp(maker->modules[i].name, name))
			return &maker->modules[i];
	return NULL;
}

static void add_function(void *self, const char *owner, uint64_t address, const char *name)
{
	struct maker *maker = self;

	if (!maker->current || strcmp(maker->current->name, owner) != 0) {
		end_module(maker);
		maker->current = module_named(maker, owner);
	}
	if (!maker->current)
		return;

	uint64_t offset = address - maker->current->text.start, size = maker->current->text.size;
	/* They come in no order, so each is given the rest of the text, for readers to cut. */
	struct op_listed_symbol symbol = { { offset }, { offset }, size - offset, name };

	if (offset >= size)
		return;
	if (!maker->list)
		maker->list = op_symbol_writer_create();
	op_symbol_writer_add(maker->list, &symbol);
}

void op_module_lists_make(FILE *kallsyms, const struct op_module *modules, size_t count,
			  struct op_buffer *lists)
{
	struct maker maker = { .modules = modules, .count = count, .lists = lists };

	lists->size = 0;
	op_kallsyms_each_loaded(kallsyms, add_function, &maker);
	end_module(&maker);

	struct op_identity checksum = op_identity_of_bytes(lists->bytes, lists->size);

	op_put(lists, &checksum, sizeof(checksum));
}

bool op_module_lists_find(const struct op_buffer *lists, const struct op_identity *key,
			  struct op_identity *identity, struct op_cursor *list)
{
	struct op_identity found;

	if (lists->size <= sizeof(found))
		return false;

	struct op_cursor rest = op_cursor_over(lists->bytes, lists->size - sizeof(found));

	found = op_identity_of_bytes(rest.at, rest.left);
	if (memcmp(&found, lists->bytes + rest.left, sizeof(found)) != 0)
		return false;
	while (rest.left && !rest.bad) {
		op_take(&rest, &found, sizeof(found));
		op_take(&rest, identity, sizeof(*identity));
		*list = op_take_cursor(&rest, op_take_varint(&rest));
		if (!rest.bad && !memcmp(&found, key, sizeof(found)))
			return true;
	}
	return false;
}
