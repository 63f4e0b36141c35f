/* SPDX-License-Identifier: GPL-2.0-or-later WITH Linux-syscall-note */
/*
 * What opkit.ko and its reader agree on: the limits of oprofilefs, and the stream in `buffer`.
 *
 * The stream is a series of records in native byte order, each a multiple of 8 bytes long. A read
 * may end anywhere in one. A reader skips kinds that it does not know.
 *
 * - OPKIT_HELLO comes first.
 * - Each CPU's records are in order of time, but CPUs take turns. OPKIT_MARK says how far all of
 *   them have got.
 * - A sample carries the mappings that its user addresses lay in when it was taken, so it can be
 *   explained after its process has gone, and whatever was dropped before it.
 * - A mapping names its file by a number, which an earlier OPKIT_FILE defines.
 */
#ifndef OPKIT_ABI_H
#define OPKIT_ABI_H

#include <linux/types.h>

#define OPKIT_ABI_VERSION 1
#define OPKIT_MODULE_NAME "opkit"
#define OPROFILEFS_NAME "oprofilefs"
#define OPROFILEFS_MAGIC 0x6f70726f
#define OPROFILEFS_MOUNT "/dev/oprofile"

/* Samples come from the counters 0/ to 7/, and from timer/. */
#define OPKIT_COUNTERS 8
#define OPKIT_TIMER OPKIT_COUNTERS
#define OPKIT_SOURCES (OPKIT_COUNTERS + 1)

#define OPKIT_MAX_DEPTH 1024
#define OPKIT_MAX_RATE 20000
#define OPKIT_MIN_COUNT 1000
/* cpu_buffer_size counts entries of this many bytes, and buffer_size counts words. */
#define OPKIT_ENTRY_BYTES 64
#define OPKIT_MIN_ENTRIES 512
#define OPKIT_MAX_ENTRIES (1 << 20)
#define OPKIT_MIN_WORDS 8192
#define OPKIT_MAX_WORDS (1 << 24)

/* Files are numbered upward. One that has this many after it is defined anew before it is used. */
#define OPKIT_LIVE_FILES 4096
#define OPKIT_FILE_ANONYMOUS 0
#define OPKIT_FILE_VDSO 1
#define OPKIT_FILE_UNKNOWN 2 /* there was no room to define it */
#define OPKIT_FIRST_FILE 3

enum opkit_kind {
	OPKIT_HELLO = 1,
	OPKIT_MARK, /* only a header: every CPU's records up to its time have gone before */
	OPKIT_FILE,
	OPKIT_SAMPLE,
	OPKIT_LOSS,
	OPKIT_FORK,
	OPKIT_EXEC,
	OPKIT_RENAME,
	OPKIT_EXIT, /* only a header */
};

struct opkit_header {
	__u16 kind;
	__u16 size; /* of the whole record */
	__u32 cpu;
	__u64 time; /* CLOCK_MONOTONIC, in nanoseconds */
	__u32 pid, tid;
};

struct opkit_hello {
	struct opkit_header header;
	__u64 version;
};

struct opkit_file {
	struct opkit_header header;
	__u64 number;
	__u64 inode, generation;
	__u32 major, minor;
	char path[]; /* as in /proc/PID/maps, ended and padded by zero bytes */
};

struct opkit_mapping {
	__u64 start, end, offset;
	__u64 file;
};

#define OPKIT_IN_KERNEL 1

struct opkit_sample {
	struct opkit_header header;
	__u64 weight; /* events, or nanoseconds for the timer, with time throttled */
	__u8 source;
	__u8 flags;
	__u16 kernel_frames, user_frames;
	__u16 mappings; /* none if the address space was locked */
	/* Kernel then user addresses, innermost first, from the pc on; then the mappings. */
	__u64 frames[];
};

/* What this CPU has dropped since its last such record. */
struct opkit_loss {
	struct opkit_header header;
	__u64 samples, task_records;
};

/* The header names the new thread. */
struct opkit_fork {
	struct opkit_header header;
	__u32 parent_pid, parent_tid;
};

#define OPKIT_NAME_BYTES 16

struct opkit_rename {
	struct opkit_header header;
	char name[OPKIT_NAME_BYTES];
};

struct opkit_exec {
	struct opkit_header header;
	char name[OPKIT_NAME_BYTES];
	struct opkit_mapping program; /* its code; all zero if that could not be looked up */
};

#endif
