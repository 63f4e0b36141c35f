/* The processes and threads that the records describe. */
#pragma once

#include "daemon/process/maps.h"
#include "daemon/process/procfs.h"

struct op_thread {
	uint32_t tid;
	char name[OP_TASK_NAME_SIZE];
	struct op_process *process;
	struct op_thread *next, **link; /* among its process's threads */
	/* A thread runs on in the kernel after its exit record, so it is kept for a while. */
	bool exited;
	int64_t exited_at;

	/* Its labels in tick number `labels_tick`; 0 once anything about it has changed. */
	uint64_t labels_tick;
	uint32_t labels_cpu;
	op_id labels;
};

struct op_process {
	uint32_t pid;
	struct op_maps *maps;
	struct op_image *app; /* NULL when not known */
	struct op_thread *threads;
	unsigned living_threads;
	bool is_kernel_thread;
	bool awaits_program; /* the next file that it maps is its application */
	bool known;	     /* we have every mapping, from its birth or a snapshot */
	bool leader_exited, ended;
	int64_t born;	    /* 0 if before we looked */
	int64_t renewed_at; /* its last fork or exec */

	uint32_t user;
	uint32_t rank; /* in its job, or OP_NO_RANK; children inherit it */
	char *cgroup;
	uint64_t owner_tick, sampled_tick, scan_tick; /* when each last happened */
};

struct op_tasks {
	struct op_table processes, threads; /* of struct op_task_row */
	struct op_images *images;
	struct op_thread *last_found;
	bool live;
	unsigned exits_since_sweep;
	int64_t last_exit, swept_at;
	uint64_t changes; /* how many records it has taken */
};

void op_tasks_init(struct op_tasks *tasks, struct op_images *images, bool live);
void op_tasks_free(struct op_tasks *tasks);

/* Makes the thread, and its process, if they are new. */
struct op_thread *op_tasks_thread(struct op_tasks *tasks, uint32_t pid, uint32_t tid);

/* Each takes the record of its kind. */
void op_tasks_fork(struct op_tasks *tasks, const struct op_record *record);
struct op_process *op_tasks_exec(struct op_tasks *tasks, const struct op_record *record);
void op_tasks_rename(struct op_tasks *tasks, const struct op_record *record);
/* The image, borrowed; NULL if the mapping changed nothing. */
struct op_image *op_tasks_map(struct op_tasks *tasks, const struct op_record *record);
/* The process, if this was its last thread. */
struct op_process *op_tasks_exit(struct op_tasks *tasks, const struct op_record *record);

void op_process_set_owner(struct op_process *process, uint32_t user, const char *cgroup);

/* Once every record from before the snapshot was finished has been taken. */
void op_tasks_restore(struct op_tasks *tasks, const struct op_snapshot *snapshot);
/* Forgets the mappings of processes last sampled before that tick, or with very many. A stale
 * mapping would give a wrong name, so after records were lost this is all of them. */
void op_tasks_forget(struct op_tasks *tasks, uint64_t before_tick);
/* Drops what ended a while before `now`. */
void op_tasks_sweep(struct op_tasks *tasks, int64_t now);
/* When one is due, or INT64_MAX. Until then an ended process keeps its files open, and so their
 * file systems busy. */
int64_t op_tasks_next_sweep(const struct op_tasks *tasks);
