/* The threads that wait for files, so that the draining thread never does.
 *
 * Quick jobs, slow jobs and copies each have a bounded queue. Each runs one job at a time, and
 * starts another beside any that overstays. One device gets only a few threads, so a file system
 * that hangs holds up nothing but its own files. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/queue.h>

#define OP_MAX_WORKERS 16

struct op_image;
struct op_images;

/* An image's jobs run in this order. */
enum op_image_job {
	OP_JOB_PIN,   /* get hold of what may vanish */
	OP_JOB_KEEP,  /* identify it, and keep its names or the few bytes that it has */
	OP_JOB_COPY,  /* keep its file */
	OP_JOB_UNPIN, /* close descriptors */
	OP_JOBS
};

enum op_lane { OP_LANE_QUICK, OP_LANE_SLOW, OP_LANE_COPY, OP_LANES };

struct op_job_state {
	unsigned asked;	 /* a bit for each job that has not started */
	unsigned undone; /* the same, with the one that runs; not 0 means one reference */
	TAILQ_ENTRY(op_image) link;
};

struct op_running_job {
	struct op_image *image; /* NULL for a free place */
	enum op_lane lane;
	int64_t since;
};

/* Under images->lock. */
struct op_workers {
	TAILQ_HEAD(, op_image) queues[OP_LANES];
	unsigned queued[OP_LANES];
	struct op_running_job running[OP_MAX_WORKERS];
	unsigned threads, idle;
	int64_t next_look; /* when an idle thread will wake by itself; INT64_MAX if none will */
	bool stopping, left_behind;
	pthread_cond_t work, progress;
};

void op_workers_init(struct op_workers *workers);
/* False when the queue is full. */
bool op_workers_ask(struct op_image *image, enum op_image_job job);
/* With the lock held: waits for that job and those before it, until the monotonic deadline. */
void op_workers_wait_for(struct op_image *image, enum op_image_job job, int64_t deadline);
/* Waits for every job but those that are stuck. False if the deadline came first. */
bool op_workers_settle(struct op_images *images, int64_t deadline);
/* Drops the jobs that have not started, and leaves behind threads that miss the deadline. */
void op_workers_stop(struct op_images *images, int64_t deadline);
