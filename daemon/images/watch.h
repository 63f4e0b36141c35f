/* Notices writes to known files, so that mapping one again costs no look at the disk.
 * For any thread. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct op_watches;

/* Zero is no watch. */
struct op_watch {
	int id;
	uint64_t changes; /* when it was set */
};

struct op_watches *op_watches_create(bool enabled);
/* From now on every watch has fired. The kernel can take 20 ms over this. */
void op_watches_close(struct op_watches *watches);
void op_watches_destroy(struct op_watches *watches);
/* Gives no watch if they have run out. May wait for the file. */
struct op_watch op_watch_add(struct op_watches *watches, int fd);
void op_watch_remove(struct op_watches *watches, struct op_watch *watch);
/* Whether the file was written or deleted between the watch's start and the monotonic `time`,
 * or perhaps a little later. Never waits. */
bool op_watch_fired(struct op_watches *watches, const struct op_watch *watch, int64_t time);
