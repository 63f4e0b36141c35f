// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Numbers the files that samples fall in, and defines each once in the stream.
 *
 * An interrupt cannot build a path, so it takes a reference and leaves that to the worker, which
 * drops the reference on its next pass whether or not anyone reads. Afterwards a file is known
 * only by a hash, so nothing here keeps a file system busy.
 */
#include <linux/dcache.h>
#include <linux/file.h>
#include <linux/random.h>
#include <linux/siphash.h>
#include <linux/version.h>

#include "opkit.h"

#define WAYS 4
#define SETS (OPKIT_LIVE_FILES / WAYS)
#define MAX_PENDING 256

struct known_file {
	u64 hash, number;
};

struct pending_file {
	struct file *file;
	struct known_file *known;
	u64 number;
};

static DEFINE_RAW_SPINLOCK(files_lock);
static struct known_file known_files[SETS][WAYS];
static DEFINE_KFIFO(pending_files, struct pending_file, MAX_PENDING);
static u64 next_number;
static siphash_key_t hash_key;

/* As /proc shows it: on overlayfs, not the layer beneath. */
static const struct path *path_of(struct file *file)
{
#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 7, 0)
	return file_user_path(file);
#else
	return &file->f_path;
#endif
}

/* Changes when the file is renamed, deleted or rewritten. */
static u64 hash_of(struct file *file)
{
	const struct path *path = path_of(file);
	const struct inode *inode = file_inode(file);
#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 6, 0)
	struct timespec64 changed = inode_get_ctime(inode);
#else
	struct timespec64 changed = inode->i_ctime;
#endif
	u64 facts[] = {
		(unsigned long)path->mnt, (unsigned long)path->dentry,
		inode->i_sb->s_dev,	  inode->i_ino,
		inode->i_generation,	  timespec64_to_ns(&changed),
	};

	return siphash(facts, sizeof(facts), &hash_key);
}

static u64 find_or_queue(struct file *file, u64 hash)
{
	struct known_file *set = known_files[hash % SETS], *oldest = set, *way;
	struct pending_file pending = { .file = file, .number = next_number };

	for (way = set; way < set + WAYS; way++) {
		if (way->hash == hash && next_number - way->number <= OPKIT_LIVE_FILES)
			return way->number;
		if (way->number < oldest->number)
			oldest = way;
	}
	pending.known = oldest;
	if (!kfifo_put(&pending_files, pending)) {
		atomic64_inc(&opkit_stats.file_lost_overflow);
		return OPKIT_FILE_UNKNOWN;
	}
	get_file(file);
	*oldest = (struct known_file){ .hash = hash, .number = next_number };
	return next_number++;
}

/* The caller keeps `file` alive, and is not in an NMI. */
u64 opkit_file_number(struct file *file)
{
	u64 hash = hash_of(file), number;
	unsigned long flags;
	bool has_pending;

	raw_spin_lock_irqsave(&files_lock, flags);
	number = find_or_queue(file, hash);
	has_pending = !kfifo_is_empty(&pending_files);
	raw_spin_unlock_irqrestore(&files_lock, flags);
	if (has_pending)
		opkit_stream_kick();
	return number;
}

static bool take_pending(struct pending_file *pending)
{
	bool found;

	raw_spin_lock_irq(&files_lock);
	found = kfifo_get(&pending_files, pending);
	raw_spin_unlock_irq(&files_lock);
	return found;
}

static bool define_file(const struct pending_file *pending)
{
	/* Only the worker comes here, and it never runs twice at once. */
	static u64 space[(sizeof(struct opkit_file) + PATH_MAX) / sizeof(u64)];
	struct opkit_file *record = (void *)space;
	const struct path *path = path_of(pending->file);
	const struct inode *inode = d_inode(path->dentry);
	const char *name = d_path(path, record->path, PATH_MAX);
	size_t length, padded;

	if (IS_ERR(name))
		name = "//toolong";
	length = strlen(name);
	padded = ALIGN(length + 1, sizeof(u64));
	memmove(record->path, name, length);
	memset(record->path + length, 0, padded - length);
	*record = (struct opkit_file){
		.header = { .kind = OPKIT_FILE, .size = sizeof(*record) + padded },
		.number = pending->number,
		.inode = inode->i_ino,
		.generation = inode->i_generation,
		.major = MAJOR(inode->i_sb->s_dev),
		.minor = MINOR(inode->i_sb->s_dev),
	};
	return opkit_stream_put(&record->header);
}

/* So that the file's next sample asks for its definition again. */
static void forget(const struct pending_file *pending)
{
	atomic64_inc(&opkit_stats.file_lost_overflow);
	raw_spin_lock_irq(&files_lock);
	if (pending->known->number == pending->number)
		*pending->known = (struct known_file){};
	raw_spin_unlock_irq(&files_lock);
}

/* Defines every file that was numbered before the call. True if there was one. */
bool opkit_define_files(void)
{
	struct pending_file pending;
	unsigned int count;

	for (count = 0; count < MAX_PENDING && take_pending(&pending); count++) {
		if (!define_file(&pending))
			forget(&pending);
		fput(pending.file);
	}
	return count;
}

void opkit_files_open(void)
{
	memset(known_files, 0, sizeof(known_files));
	get_random_bytes(&hash_key, sizeof(hash_key));
	next_number = OPKIT_FIRST_FILE;
}

void opkit_files_close(void)
{
	struct pending_file pending;

	while (take_pending(&pending))
		fput(pending.file);
}
