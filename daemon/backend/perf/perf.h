/* The perf backend's state, shared by its files.
 *
 * Each CPU has two rings, since a ring has only one rule for waking its reader: samples wait until
 * theirs is half full, while a record about a task wakes us at once, so that a newly mapped file
 * can still be opened. */
#pragma once

#include "daemon/backend/backend.h"
#include "daemon/backend/perf/decode.h"
#include "daemon/backend/perf/ring.h"
#include "daemon/process/procfs.h"
#include "libop/table.h"

extern const struct op_backend op_perf_backend;

/* In place of an event's index: the dummy event that reports on tasks. */
#define OP_PERF_TRACKER OP_MAX_EVENTS

/* One descriptor: an event on a CPU, for one thread or for all. */
struct op_perf_counter {
	uint64_t id;
	int fd;
	unsigned event, stream;
	int64_t throttled_since; /* 0 when it is not */
	uint64_t throttled;	 /* nanoseconds in all */
	uint64_t owed;		 /* of those, what no sample's weight includes yet */
};

/* One ring, and its oldest record. */
struct op_perf_stream {
	struct op_ring ring;
	int ring_fd;
	unsigned cpu;
	bool tracks;
	op_id first_counter, last_counter;

	struct op_record record;
	bool loaded;
	size_t record_size; /* 0 for a record of our own making */

	bool was_full; /* the kernel may have dropped records after those now in the ring */
	uint64_t lost_by_records, lost_reported;
};

struct op_perf {
	struct op_plan *plan;
	op_pids threads; /* to attach to; a single -1 for the whole machine */
	struct perf_event_attr attrs[OP_MAX_EVENTS + 1];
	struct op_perf_layout layouts[OP_MAX_EVENTS + 1];
	struct op_table counters; /* op_perf_counter, by id */
	OP_ARRAY(struct op_perf_stream) streams;
	int epoll_fd;
	bool rings_have_room; /* as of this drain's start */
	size_t live_counters; /* those whose tasks have not all ended */
	uint64_t sample_ring_size, tracker_ring_size;
};

static inline struct op_perf_counter *op_perf_counter_at(const struct op_perf *perf, op_id id)
{
	return op_table_row(&perf->counters, id);
}

struct op_perf_reading {
	uint64_t count, enabled, running;
	uint64_t lost; /* 0 before Linux 6.0 */
};

/* attr.c: what to ask the kernel for. */
bool op_perf_choose_attrs(struct op_perf *perf, struct op_err *err);
void op_perf_choose_ring_sizes(struct op_perf *perf);
/* Gives up the newest feature that an older kernel refuses. False when none is left. */
bool op_perf_drop_feature(struct perf_event_attr *attr);

/* open.c: descriptors and rings. */
bool op_perf_open_counters(struct op_perf *perf, struct op_err *err);
void op_perf_close_counters(struct op_perf *perf);
bool op_perf_read(int fd, struct op_perf_reading *reading);

/* refusal.c: why the kernel said no. Both are false. */
bool op_perf_explain_open(const struct op_perf *perf, unsigned event, int reason,
			  struct op_err *err);
bool op_perf_explain_ring(const struct op_perf *perf, int reason, struct op_err *err);

/* drain.c: from rings to records. */
enum op_drained op_perf_drain(void *self, struct op_sink *sink, struct op_err *err);
