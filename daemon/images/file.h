/* Images that are files, and the cache that finds one again when it is next mapped. */
#pragma once

#include "daemon/images/image.h"

/* One version of one file, as stat tells them apart. */
struct op_stamp {
	uint64_t device, inode, size;
	int64_t modified, changed;
};

struct op_image *op_file_create(struct op_images *images, const struct op_record *map);
/* Whether `map`, which names the same file, also has the same content; if so, the file may be
 * reached through it from now on. Never waits. */
bool op_file_mapped_again(struct op_image *image, const struct op_record *map);

struct op_files *op_files_create(void);
void op_files_destroy(struct op_files *files);
struct op_image *op_files_map(struct op_images *images, const struct op_record *map);
void op_files_tick(struct op_images *images);
/* Forgets every image that nothing else refers to, or every image. */
void op_files_forget(struct op_images *images, bool all);

/* The identities of files that were hashed before. For any thread. */
bool op_files_recall(struct op_images *images, const struct op_stamp *stamp,
		     struct op_identity *identity);
void op_files_remember(struct op_images *images, const struct op_stamp *stamp,
		       const struct op_identity *identity);
