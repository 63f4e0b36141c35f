/* Counts writes to files through inotify, whose watches keep no file system busy. */
#include "daemon/images/watch.h"

#include <pthread.h>
#include <sys/inotify.h>
#include <unistd.h>

#include "libop/clock.h"
#include "libop/file.h"
#include "libop/table.h"

/* They come out of an allowance that all of the user's programs share. */
#define MAX_WATCHES 2048

struct watched {
	int id;
	unsigned users;
	uint64_t changes;
};

struct op_watches {
	pthread_mutex_t lock;
	int fd;
	struct op_table watched;
	int64_t read_at;
};

struct op_watches *op_watches_create(bool enabled)
{
	struct op_watches *watches = op_alloc(1, sizeof(*watches));

	pthread_mutex_init(&watches->lock, NULL);
	watches->fd = enabled ? inotify_init1(IN_NONBLOCK | IN_CLOEXEC) : -1;
	op_table_init(&watches->watched, sizeof(struct watched), sizeof(int));
	return watches;
}

void op_watches_close(struct op_watches *watches)
{
	OP_AUTO_CLOSE int fd = -1;

	pthread_mutex_lock(&watches->lock);
	fd = watches->fd;
	watches->fd = -1;
	pthread_mutex_unlock(&watches->lock);
}

void op_watches_destroy(struct op_watches *watches)
{
	op_close(&watches->fd);
	op_table_free(&watches->watched);
	pthread_mutex_destroy(&watches->lock);
	free(watches);
}

static void count_event(struct op_table *table, const struct inotify_event *event)
{
	op_id found = op_table_find(table, &event->wd);

	if (found)
		((struct watched *)op_table_row(table, found))->changes++;
	else if (event->mask & IN_Q_OVERFLOW)
		OP_EACH(id, table)
			((struct watched *)op_table_row(table, id))->changes++;
}

static void read_events(struct op_watches *watches)
{
	char bytes[4096];
	ssize_t got;

	watches->read_at = op_monotonic_now();
	while ((got = read(watches->fd, bytes, sizeof(bytes))) > 0) {
		struct op_cursor events = op_cursor_over(bytes, got);

		while (events.left && !events.bad) {
			struct inotify_event event;

			op_take(&events, &event, sizeof(event));
			op_take_bytes(&events, event.len);
			count_event(&watches->watched, &event);
		}
	}
}

/* The descriptor to add a watch to, or -1. */
static int place_for_one(struct op_watches *watches)
{
	int fd;

	pthread_mutex_lock(&watches->lock);
	fd = watches->watched.count < MAX_WATCHES ? watches->fd : -1;
	pthread_mutex_unlock(&watches->lock);
	return fd;
}

struct op_watch op_watch_add(struct op_watches *watches, int fd)
{
	OP_AUTO_FREE char *path = op_format("/proc/self/fd/%d", fd);
	struct op_watch watch = { 0 };
	struct watched *watched;
	int place = place_for_one(watches);

	/* A write through a shared mapping shows only when its file is closed. */
	if (place >= 0)
		watch.id = inotify_add_watch(place, path, IN_MODIFY | IN_CLOSE_WRITE);
	if (watch.id <= 0)
		return (struct op_watch){ 0 };
	pthread_mutex_lock(&watches->lock);
	read_events(watches);
	watched = op_table_get(&watches->watched, &watch.id);
	watched->users++;
	watch.changes = watched->changes;
	pthread_mutex_unlock(&watches->lock);
	return watch;
}

void op_watch_remove(struct op_watches *watches, struct op_watch *watch)
{
	op_id id;

	if (!watch->id)
		return;
	pthread_mutex_lock(&watches->lock);
	id = op_table_find(&watches->watched, &watch->id);
	if (--((struct watched *)op_table_row(&watches->watched, id))->users == 0) {
		inotify_rm_watch(watches->fd, watch->id);
		op_table_remove(&watches->watched, id);
	}
	pthread_mutex_unlock(&watches->lock);
	watch->id = 0;
}

bool op_watch_fired(struct op_watches *watches, const struct op_watch *watch, int64_t time)
{
	const struct watched *watched;
	bool fired;

	pthread_mutex_lock(&watches->lock);
	if (time >= watches->read_at)
		read_events(watches);
	watched = op_table_row(&watches->watched, op_table_find(&watches->watched, &watch->id));
	fired = watches->fd < 0 || watched->changes != watch->changes;
	pthread_mutex_unlock(&watches->lock);
	return fired;
}
