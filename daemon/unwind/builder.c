/* Runs opd-cfi, away from the draining thread and under a time limit. */
#include "daemon/unwind/builder.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/wait.h>
#include <unistd.h>

#include "daemon/unwind/rules.h"
#include "libop/clock.h"
#include "libop/file.h"
#include "libop/spawn.h"

/* Two workers, so that one slow or large file does not hold up all the others. */
enum { WORKERS = 2, MAX_QUEUED = 1024, READ_SIZE = 65536 };

#define OPEN_LIMIT (5 * OP_SECOND)
#define RUN_LIMIT (30 * OP_SECOND)
#define STOP_CHECK (20 * OP_MILLISECOND)

TAILQ_HEAD(builds, op_build);

struct op_cfi_builder {
	char *program;
	pthread_t workers[WORKERS];
	unsigned worker_count, outstanding;
	atomic_bool stopping;

	pthread_mutex_t lock; /* for all below */
	pthread_cond_t work;
	struct builds waiting, finished;
	struct op_table known; /* of struct op_identity */
};

static bool open_image(struct op_cfi_builder *builder, struct op_build *build, int *fd)
{
	int64_t limit = op_monotonic_now() + OPEN_LIMIT;

	while (!builder->stopping && op_monotonic_now() < limit) {
		int64_t deadline = op_monotonic_now() + STOP_CHECK;

		*fd = op_image_open(build->image, deadline, &build->identity);
		if (*fd >= 0)
			return true;
		if (op_monotonic_now() < deadline) {
			build->outcome = OP_BUILD_UNREADABLE;
			break;
		}
	}
	return false;
}

static void read_output(const struct op_cfi_builder *builder, int fd, struct op_buffer *table)
{
	int64_t limit = op_monotonic_now() + RUN_LIMIT;
	unsigned char chunk[READ_SIZE];

	while (!builder->stopping && op_monotonic_now() < limit &&
	       table->size <= OP_RULES_MAX_BYTES) {
		struct pollfd readable = { .fd = fd, .events = POLLIN };

		if (poll(&readable, 1, STOP_CHECK / OP_MILLISECOND) <= 0)
			continue;

		ssize_t size = read(fd, chunk, sizeof(chunk));

		if (size <= 0)
			return;
		op_put(table, chunk, (size_t)size);
	}
}

static void run_program(struct op_cfi_builder *builder, int image, struct op_build *build)
{
	int ends[2];
	pid_t child;

	if (pipe2(ends, O_CLOEXEC))
		return;

	bool started = op_spawn((char *[]){ builder->program, NULL },
				(int[]){ image, ends[1], OP_DEV_NULL }, &child);

	close(ends[1]);
	if (started) {
		read_output(builder, ends[0], &build->table);
		kill(child, SIGKILL);
		while (waitpid(child, NULL, 0) < 0 && errno == EINTR)
			continue;
		build->outcome = OP_BUILD_DONE;
	}
	close(ends[0]);
}

static void build_table(struct op_cfi_builder *builder, struct op_build *build)
{
	OP_AUTO_CLOSE int image = -1;

	build->outcome = OP_BUILD_POSTPONED;
	if (!open_image(builder, build, &image))
		return;
	pthread_mutex_lock(&builder->lock);

	bool known = op_table_find(&builder->known, &build->identity);

	pthread_mutex_unlock(&builder->lock);
	if (known)
		build->outcome = OP_BUILD_KNOWN;
	else
		run_program(builder, image, build);
}

static void *work(void *self)
{
	struct op_cfi_builder *builder = self;

	pthread_mutex_lock(&builder->lock);
	while (!builder->stopping) {
		struct op_build *build = TAILQ_FIRST(&builder->waiting);

		if (!build) {
			pthread_cond_wait(&builder->work, &builder->lock);
			continue;
		}
		TAILQ_REMOVE(&builder->waiting, build, queue);
		pthread_mutex_unlock(&builder->lock);
		build_table(builder, build);
		pthread_mutex_lock(&builder->lock);
		TAILQ_INSERT_TAIL(&builder->finished, build, queue);
	}
	pthread_mutex_unlock(&builder->lock);
	return NULL;
}

struct op_cfi_builder *op_cfi_builder_create(void)
{
	struct op_err err;
	char *program;

	if (!op_find_program("daemon", "opd-cfi", &program, &err))
		return NULL;

	struct op_cfi_builder *builder = op_alloc(1, sizeof(*builder));

	builder->program = program;
	pthread_mutex_init(&builder->lock, NULL);
	pthread_cond_init(&builder->work, NULL);
	TAILQ_INIT(&builder->waiting);
	TAILQ_INIT(&builder->finished);
	op_table_init(&builder->known, sizeof(struct op_identity), sizeof(struct op_identity));
	return builder;
}

void op_build_free(struct op_build *build)
{
	op_image_release(build->image);
	op_buffer_free(&build->table);
	free(build);
}

void op_cfi_builder_destroy(struct op_cfi_builder *builder)
{
	if (!builder)
		return;
	pthread_mutex_lock(&builder->lock);
	builder->stopping = true;
	pthread_cond_broadcast(&builder->work);
	pthread_mutex_unlock(&builder->lock);
	for (unsigned i = 0; i < builder->worker_count; i++)
		pthread_join(builder->workers[i], NULL);
	TAILQ_CONCAT(&builder->finished, &builder->waiting, queue);
	for (struct op_build *build = TAILQ_FIRST(&builder->finished), *next; build; build = next) {
		next = TAILQ_NEXT(build, queue);
		op_build_free(build);
	}
	op_table_free(&builder->known);
	pthread_cond_destroy(&builder->work);
	pthread_mutex_destroy(&builder->lock);
	free(builder->program);
	free(builder);
}

bool op_cfi_builder_add(struct op_cfi_builder *builder, struct op_image *image)
{
	if (builder->worker_count < WORKERS &&
	    !pthread_create(&builder->workers[builder->worker_count], NULL, work, builder))
		builder->worker_count++;
	if (!builder->worker_count || builder->outstanding == MAX_QUEUED)
		return false;

	struct op_build *build = op_alloc(1, sizeof(*build));

	build->image = op_image_hold(image);
	builder->outstanding++;
	pthread_mutex_lock(&builder->lock);
	TAILQ_INSERT_TAIL(&builder->waiting, build, queue);
	pthread_cond_signal(&builder->work);
	pthread_mutex_unlock(&builder->lock);
	return true;
}

struct op_build *op_cfi_builder_take(struct op_cfi_builder *builder)
{
	pthread_mutex_lock(&builder->lock);

	struct op_build *build = TAILQ_FIRST(&builder->finished);

	if (build) {
		TAILQ_REMOVE(&builder->finished, build, queue);
		builder->outstanding--;
	}
	pthread_mutex_unlock(&builder->lock);
	return build;
}

void op_cfi_builder_remember(struct op_cfi_builder *builder, const struct op_identity *identity)
{
	pthread_mutex_lock(&builder->lock);
	if (op_identity_known(identity))
		op_table_add(&builder->known, identity);
	pthread_mutex_unlock(&builder->lock);
}

void op_cfi_builder_forget(struct op_cfi_builder *builder, const struct op_identity *identity)
{
	pthread_mutex_lock(&builder->lock);

	op_id id = op_table_find(&builder->known, identity);

	if (id)
		op_table_remove(&builder->known, id);
	pthread_mutex_unlock(&builder->lock);
}
