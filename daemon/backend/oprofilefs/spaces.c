/* The module's numbered files, and the mappings that the daemon has been told of. */
#include "daemon/backend/oprofilefs/spaces.h"

#include "libop/memory.h"

/* More than the module refers to, since a sample waits for its turn and a definition does not. */
#define KEPT_FILES (4 * (size_t)OPKIT_LIVE_FILES)
#define KEPT_PROCESSES 2048
#define KEPT_MAPPINGS 32

struct op_numbered_file {
	uint64_t number, inode, generation;
	uint32_t major, minor;
	char *path;
};

struct process {
	uint32_t pid;
	uint32_t next; /* the mapping to replace next */
	struct opkit_mapping told[KEPT_MAPPINGS];
};

void op_spaces_init(struct op_spaces *spaces)
{
	spaces->files = op_alloc(KEPT_FILES, sizeof(*spaces->files));
	op_table_init(&spaces->processes, sizeof(struct process), sizeof(uint32_t));
}

void op_spaces_free(struct op_spaces *spaces)
{
	for (size_t i = 0; i < KEPT_FILES; i++)
		free(spaces->files[i].path);
	free(spaces->files);
	op_table_free(&spaces->processes);
}

bool op_spaces_define(struct op_spaces *spaces, struct op_cursor record)
{
	struct opkit_file given;

	op_take(&record, &given, sizeof(given));

	const char *path = op_take_string(&record);
	struct op_numbered_file *file = &spaces->files[given.number % KEPT_FILES];

	if (record.bad)
		return false;
	free(file->path);
	*file = (struct op_numbered_file){
		.number = given.number,
		.inode = given.inode,
		.generation = given.generation,
		.major = given.major,
		.minor = given.minor,
		.path = op_strdup(path),
	};
	return true;
}

/* True if it is news. It replaces whatever it overlaps, as it will in the daemon. */
static bool remember(struct op_spaces *spaces, uint32_t pid, const struct opkit_mapping *mapping)
{
	if (spaces->processes.count > KEPT_PROCESSES)
		op_spaces_forget_all(spaces);

	struct process *process = op_table_get(&spaces->processes, &pid);

	for (struct opkit_mapping *told = process->told; told < process->told + KEPT_MAPPINGS;
	     told++) {
		if (told->start >= mapping->end || mapping->start >= told->end)
			continue;
		if (!memcmp(told, mapping, sizeof(*told)))
			return false;
		*told = (struct opkit_mapping){ 0 };
	}
	process->told[process->next++ % KEPT_MAPPINGS] = *mapping;
	return true;
}

static void name_file(const struct op_spaces *spaces, uint64_t number, struct op_mapping *map)
{
	const struct op_numbered_file *file = &spaces->files[number % KEPT_FILES];

	if (number == OPKIT_FILE_ANONYMOUS) {
		map->path = "//anon";
	} else if (number == OPKIT_FILE_VDSO) {
		map->path = "[vdso]";
	} else if (file->number != number) {
		/* Better no name than that of whatever was mapped there before. */
		map->path = "[unknown file]";
	} else {
		map->path = file->path;
		map->major = file->major;
		map->minor = file->minor;
		map->inode = file->inode;
		map->generation = file->generation;
	}
}

void op_spaces_announce(struct op_spaces *spaces, const struct op_record *cause,
			const struct opkit_mapping *mapping, bool is_program, struct op_sink *sink)
{
	if (mapping->start >= mapping->end || !remember(spaces, cause->pid, mapping))
		return;

	struct op_record record = *cause;

	record.kind = OP_RECORD_MAP;
	record.map = (struct op_mapping){
		.start = { mapping->start },
		.size = mapping->end - mapping->start,
		.offset = { mapping->offset },
		.is_program = is_program,
	};
	name_file(spaces, mapping->file, &record.map);
	sink->accept(sink, &record);
}

void op_spaces_forget(struct op_spaces *spaces, uint32_t pid)
{
	op_id id = op_table_find(&spaces->processes, &pid);

	if (id)
		op_table_remove(&spaces->processes, id);
}

void op_spaces_forget_all(struct op_spaces *spaces)
{
	op_table_free(&spaces->processes);
	op_table_init(&spaces->processes, sizeof(struct process), sizeof(uint32_t));
}
