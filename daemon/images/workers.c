/* Runs images' jobs in threads. */
#include "daemon/images/workers.h"

#include <signal.h>

#include "daemon/images/image.h"
#include "libop/clock.h"

#define MAX_QUEUED 8192
#define MAX_PER_DEVICE 2	    /* in each lane */
#define STUCK_AFTER (4 * OP_SECOND) /* nobody waits for a job that is older */
#define STACK_SIZE ((size_t)512 * 1024)

/* How long a job may run before another starts beside it. */
static const int64_t patience[OP_LANES] = {
	[OP_LANE_QUICK] = 5 * OP_MILLISECOND,
	[OP_LANE_SLOW] = 100 * OP_MILLISECOND,
	[OP_LANE_COPY] = 100 * OP_MILLISECOND,
};

static void *work(void *argument);

void op_workers_init(struct op_workers *workers)
{
	pthread_condattr_t monotonic;

	for (int lane = 0; lane < OP_LANES; lane++)
		TAILQ_INIT(&workers->queues[lane]);
	workers->next_look = INT64_MAX;
	pthread_condattr_init(&monotonic);
	pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
	pthread_cond_init(&workers->work, &monotonic);
	pthread_cond_init(&workers->progress, &monotonic);
	pthread_condattr_destroy(&monotonic);
}

/* False at the deadline. */
static bool wait_until(struct op_images *images, pthread_cond_t *condition, int64_t deadline)
{
	struct timespec until = op_timespec(OP_MAX(deadline, 0));

	return pthread_cond_timedwait(condition, &images->lock, &until) == 0;
}

/* Makes sure that a thread is free to take the next job, or to notice one that overstays. */
static void keep_one_idle(struct op_images *images)
{
	struct op_workers *workers = &images->workers;
	pthread_attr_t attributes;
	sigset_t all, saved;
	pthread_t thread;

	if (workers->idle || workers->threads == OP_MAX_WORKERS)
		return;
	pthread_attr_init(&attributes);
	pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
	pthread_attr_setstacksize(&attributes, STACK_SIZE);
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &saved);
	if (pthread_create(&thread, &attributes, work, images) == 0) {
		images->users++;
		workers->threads++;
		workers->idle++;
	}
	pthread_sigmask(SIG_SETMASK, &saved, NULL);
	pthread_attr_destroy(&attributes);
}

static enum op_image_job first_job(unsigned jobs)
{
	return __builtin_ctz(jobs);
}

static enum op_lane lane_of(enum op_image_job job)
{
	static const enum op_lane lanes[OP_JOBS] = {
		[OP_JOB_PIN] = OP_LANE_QUICK,
		[OP_JOB_KEEP] = OP_LANE_SLOW,
		[OP_JOB_COPY] = OP_LANE_COPY,
		[OP_JOB_UNPIN] = OP_LANE_QUICK,
	};

	return lanes[job];
}

static void enqueue(struct op_workers *workers, struct op_image *image)
{
	enum op_lane lane = lane_of(first_job(image->jobs.asked));

	TAILQ_INSERT_TAIL(&workers->queues[lane], image, jobs.link);
	workers->queued[lane]++;
}

static void dequeue(struct op_workers *workers, enum op_lane lane, struct op_image *image)
{
	TAILQ_REMOVE(&workers->queues[lane], image, jobs.link);
	workers->queued[lane]--;
}

/* The image's next job, past those that wait on a device with too many. */
static struct op_image *first_runnable(struct op_workers *workers, enum op_lane lane)
{
	for (struct op_image *image = TAILQ_FIRST(&workers->queues[lane]); image;
	     image = TAILQ_NEXT(image, jobs.link)) {
		unsigned on_device = 0;

		for (int i = 0; image->device && i < OP_MAX_WORKERS; i++)
			on_device += workers->running[i].image &&
				     workers->running[i].lane == lane &&
				     workers->running[i].image->device == image->device;
		if (on_device < MAX_PER_DEVICE)
			return image;
	}
	return NULL;
}

static int64_t lane_opens(const struct op_workers *workers, enum op_lane lane)
{
	int64_t time = 0;

	for (int i = 0; i < OP_MAX_WORKERS; i++)
		if (workers->running[i].image && workers->running[i].lane == lane)
			time = OP_MAX(time, workers->running[i].since + patience[lane]);
	return time;
}

/* Whether a job could start before any idle thread would notice. */
static bool needs_a_look(const struct op_workers *workers)
{
	for (enum op_lane lane = 0; lane < OP_LANES; lane++)
		if (workers->queued[lane] && lane_opens(workers, lane) < workers->next_look)
			return true;
	return false;
}

bool op_workers_ask(struct op_image *image, enum op_image_job job)
{
	struct op_workers *workers = &image->images->workers;
	bool is_new, accepted, wake = false;

	if (!image->type->work[job])
		return true;
	pthread_mutex_lock(&image->images->lock);
	is_new = !image->jobs.undone;
	accepted = !workers->stopping && (!is_new || workers->queued[lane_of(job)] < MAX_QUEUED);
	if (accepted) {
		image->jobs.asked |= 1U << job;
		image->jobs.undone |= 1U << job;
	}
	if (accepted && is_new) {
		enqueue(workers, op_image_hold(image));
		keep_one_idle(image->images);
		wake = needs_a_look(workers);
	}
	pthread_mutex_unlock(&image->images->lock);
	if (wake)
		pthread_cond_signal(&workers->work);
	return accepted;
}

/* Takes a job that may start now, or says when to look again. */
static struct op_running_job *take(struct op_workers *workers, int64_t *again)
{
	int64_t now = op_monotonic_now();

	*again = INT64_MAX;
	for (enum op_lane lane = 0; lane < OP_LANES; lane++) {
		struct op_image *image = first_runnable(workers, lane);
		struct op_running_job *place = workers->running;

		if (!image)
			continue;
		if (lane_opens(workers, lane) > now) {
			*again = OP_MIN(*again, lane_opens(workers, lane));
			continue;
		}
		dequeue(workers, lane, image);
		while (place->image)
			place++;
		*place = (struct op_running_job){ image, lane, now };
		return place;
	}
	return NULL;
}

/* Called with the lock, which it gives up meanwhile. */
static void run(struct op_images *images, struct op_running_job *place)
{
	struct op_workers *workers = &images->workers;
	struct op_image *image = place->image;
	enum op_image_job job = first_job(image->jobs.asked);

	image->jobs.asked &= ~(1U << job);
	workers->idle--;
	keep_one_idle(images);
	if (needs_a_look(workers))
		pthread_cond_signal(&workers->work);
	pthread_mutex_unlock(&images->lock);
	image->type->work[job](image);
	pthread_mutex_lock(&images->lock);
	place->image = NULL;
	workers->idle++;
	if (workers->stopping)
		image->jobs.asked = 0;
	image->jobs.undone = image->jobs.asked;
	pthread_cond_broadcast(&workers->progress);
	if (image->jobs.asked) {
		enqueue(workers, image);
		return;
	}
	pthread_mutex_unlock(&images->lock);
	op_image_release(image);
	pthread_mutex_lock(&images->lock);
}

static void look_again_at(struct op_images *images, int64_t time)
{
	struct op_workers *workers = &images->workers;

	workers->next_look = OP_MIN(workers->next_look, time);
	wait_until(images, &workers->work, time);
	workers->next_look = INT64_MAX;
}

static void *work(void *argument)
{
	struct op_images *images = argument;
	struct op_workers *workers = &images->workers;

	pthread_setname_np(pthread_self(), "opd-images");
	pthread_mutex_lock(&images->lock);
	while (!workers->stopping) {
		int64_t again;
		struct op_running_job *place = take(workers, &again);

		if (place)
			run(images, place);
		else if (again == INT64_MAX)
			pthread_cond_wait(&workers->work, &images->lock);
		else
			look_again_at(images, again);
	}

	/* An owner that waits for this thread must be the last user, so that all is closed when it
	 * returns. */
	bool left_behind = workers->left_behind;

	if (!left_behind)
		images->users--;
	workers->threads--;
	pthread_cond_broadcast(&workers->progress);
	pthread_mutex_unlock(&images->lock);
	if (left_behind)
		op_images_release(images);
	return NULL;
}

static bool is_stuck(const struct op_running_job *job)
{
	return job->image && op_monotonic_now() - job->since > STUCK_AFTER;
}

/* Whether its job is stuck, or waits behind as many stuck ones as its device may have. */
static bool is_hopeless(const struct op_workers *workers, const struct op_image *image)
{
	unsigned ahead[OP_LANES] = { 0 };

	for (const struct op_running_job *job = workers->running;
	     job < workers->running + OP_MAX_WORKERS; job++) {
		if (job->image == image)
			return is_stuck(job);
		if (is_stuck(job) && image->device && job->image->device == image->device)
			ahead[job->lane]++;
	}
	return ahead[lane_of(first_job(image->jobs.undone))] >= MAX_PER_DEVICE;
}

/* False at the deadline. A job becomes stuck without a signal, so this returns now and then. */
static bool wait_for_progress(struct op_images *images, int64_t deadline)
{
	int64_t now = op_monotonic_now();

	if (now >= deadline)
		return false;
	wait_until(images, &images->workers.progress, OP_MIN(deadline, now + STUCK_AFTER / 16));
	return true;
}

void op_workers_wait_for(struct op_image *image, enum op_image_job job, int64_t deadline)
{
	struct op_images *images = image->images;
	unsigned awaited = (2U << job) - 1;

	while (image->jobs.undone & awaited && !is_hopeless(&images->workers, image) &&
	       wait_for_progress(images, deadline))
		;
}

static bool is_making_progress(struct op_workers *workers)
{
	for (int i = 0; i < OP_MAX_WORKERS; i++)
		if (workers->running[i].image && !is_stuck(&workers->running[i]))
			return true;
	for (enum op_lane lane = 0; workers->idle && lane < OP_LANES; lane++)
		if (first_runnable(workers, lane))
			return true;
	return false;
}

bool op_workers_settle(struct op_images *images, int64_t deadline)
{
	bool in_time = true;

	pthread_mutex_lock(&images->lock);
	while (in_time && is_making_progress(&images->workers))
		in_time = wait_for_progress(images, deadline);
	pthread_mutex_unlock(&images->lock);
	return in_time;
}

void op_workers_stop(struct op_images *images, int64_t deadline)
{
	struct op_workers *workers = &images->workers;
	struct op_image *image;

	pthread_mutex_lock(&images->lock);
	workers->stopping = true;
	pthread_cond_broadcast(&workers->work);
	for (enum op_lane lane = 0; lane < OP_LANES; lane++) {
		while ((image = TAILQ_FIRST(&workers->queues[lane]))) {
			dequeue(workers, lane, image);
			image->jobs.asked = image->jobs.undone = 0;
			pthread_mutex_unlock(&images->lock);
			op_image_release(image);
			pthread_mutex_lock(&images->lock);
		}
	}
	while (workers->threads && wait_until(images, &workers->progress, deadline))
		;
	workers->left_behind = true;
	pthread_mutex_unlock(&images->lock);
}
