/* The backend that reads what `perf record` wrote. */
#include <errno.h>
#include <sys/stat.h>
#include <sys/utsname.h>

#include "daemon/backend/perfdata/header.h"
#include "daemon/backend/perfdata/queue.h"
#include "daemon/images/kernel.h"
#include "libop/clock.h"
#include "libop/file.h"
#include "libop/text.h"

#define KERNEL_NAME "[kernel.kallsyms]"
#define MISC_FORK_OF_OLDER_TASK (1 << 13)
#define MISC_DROPPED_BY_FILTER (1 << 15)
/* Some 70 years, so that adding the offset to the epoch cannot overflow. */
#define MAX_TIME (INT64_MAX / 4)

struct recording {
	struct op_plan *plan;
	FILE *file;
	struct op_perfdata_header header;
	struct op_perfdata_reader *reader; /* NULL after the last record */
	struct op_perfdata_queue queue;
	int64_t time; /* of the last record delivered */
	uint64_t lost, lost_in_totals, unreadable;
};

static bool recognises(struct op_cursor head)
{
	const void *magic = op_take_bytes(&head, 8);

	return magic && (!memcmp(magic, OP_PERFDATA_MAGIC, 8) ||
			 !memcmp(magic, OP_PERFDATA_MAGIC_SWAPPED, 8) ||
			 !memcmp(magic, OP_PERFDATA_MAGIC_OLD, 8));
}

static enum op_decoded decode(const struct op_perfdata_header *header,
			      const struct op_perfdata_record *raw, struct op_record *record)
{
	const struct op_perfdata_event *event = op_perfdata_event_of(header, raw);
	enum op_decoded decoded =
		event ? op_perf_decode(&event->layout, raw->whole, record) : OP_DECODE_BAD;

	if (decoded != OP_DECODED)
		return decoded;
	if (record->time > MAX_TIME)
		return OP_DECODE_BAD;
	if (record->kind != OP_RECORD_SAMPLE)
		return OP_DECODED;
	record->sample.event = event->index;
	record->sample.may_wait = true;
	return event->index == OP_PERFDATA_NO_EVENT ? OP_DECODE_IGNORED : OP_DECODED;
}

static struct op_perfdata_reader *start_reading(struct recording *recording)
{
	return op_perfdata_reader_create(recording->file, recording->header.start,
					 recording->header.end);
}

static void read_pipe_header(struct recording *recording)
{
	struct op_perfdata_reader *reader = start_reading(recording);
	struct op_perfdata_record raw;

	while (op_perfdata_next(reader, &raw))
		op_perfdata_header_add(&recording->header, raw);
	op_perfdata_reader_destroy(reader);
}

static int64_t find_last_time(struct recording *recording)
{
	struct op_perfdata_reader *reader = start_reading(recording);
	struct op_perfdata_record raw;
	struct op_record record;
	int64_t last = 0;

	while (op_perfdata_next(reader, &raw))
		if (raw.type == PERF_RECORD_SAMPLE &&
		    decode(&recording->header, &raw, &record) == OP_DECODED)
			last = OP_MAX(last, record.time);
	op_perfdata_reader_destroy(reader);
	return last;
}

/* Without `perf record -k`, only the file's own time says when the recording ended. */
static int64_t wall_offset(struct recording *recording)
{
	int64_t last = recording->header.last_time, ended = op_wall_now();
	struct stat status;

	if (recording->header.has_wall_offset)
		return recording->header.wall_offset;
	if (!last || last > MAX_TIME)
		last = find_last_time(recording);
	if (!fstat(fileno(recording->file), &status) && status.st_mtime < ended / OP_SECOND &&
	    status.st_mtime > last / OP_SECOND)
		ended = status.st_mtime * OP_SECOND + status.st_mtim.tv_nsec;
	return ended - last;
}

static bool read_header(struct recording *recording, struct op_err *err)
{
	struct op_perfdata_header *header = &recording->header;
	struct op_plan *plan = recording->plan;

	if (!op_perfdata_header_read(header, recording->file, plan->input, err))
		return false;
	if (header->is_pipe)
		read_pipe_header(recording);
	if (header->is_directory)
		return op_fail(err, 0, "join it with perf inject -i DIRECTORY -o FILE",
			       "%s is part of a perf record --threads directory, which is not "
			       "supported",
			       plan->input);
	if (!op_perfdata_plan_events(header, plan, err))
		return false;
	if (header->has_trace)
		op_note(&plan->warnings,
			"hardware traces (Intel PT, Arm SPE and CoreSight) are not supported: turn "
			"them into samples with perf inject --itrace");
	plan->recording.wall_offset = wall_offset(recording);
	snprintf(plan->recording.host, sizeof(plan->recording.host), "%s", header->host);
	snprintf(plan->recording.cpu_model, sizeof(plan->recording.cpu_model), "%s",
		 header->cpu_model);
	return true;
}

static void close_recording(void *self)
{
	struct recording *recording = self;

	op_perfdata_reader_destroy(recording->reader);
	op_perfdata_queue_free(&recording->queue);
	op_perfdata_header_free(&recording->header);
	op_close_stream(&recording->file);
	free(recording);
}

static bool open_recording(struct op_plan *plan, void **self, struct op_err *err)
{
	FILE *file = fopen(plan->input, "re");
	struct recording *recording;

	if (!file)
		return op_fail(err, errno, "name a file that you may read", "cannot read %s",
			       plan->input);
	recording = op_alloc(1, sizeof(*recording));
	recording->plan = plan;
	recording->file = file;
	op_perfdata_header_init(&recording->header);
	if (!read_header(recording, err)) {
		close_recording(recording);
		return false;
	}
	recording->reader = start_reading(recording);
	*self = recording;
	return true;
}

/* A pipe has no build-ids, but one host, release and kernel address make it this kernel. */
static bool is_running_kernel(const struct op_perfdata_header *header, uint64_t start)
{
	OP_AUTO_STREAM FILE *kallsyms = fopen("/proc/kallsyms", "re");
	struct utsname system;

	return start && kallsyms && !uname(&system) && !strcmp(system.nodename, header->host) &&
	       !strcmp(system.release, header->release) && op_kallsyms_start(kallsyms) == start;
}

static void complete_map(const struct op_perfdata_header *header, struct op_record *record)
{
	struct op_mapping *map = &record->map;
	bool is_kernel = record->pid == OP_NO_TASK && op_starts_with(map->path, KERNEL_NAME);
	struct op_build_id build_id =
		op_perfdata_build_id(header, is_kernel ? KERNEL_NAME : map->path);

	/* The kernel's "offset" is the address of _text. */
	if (is_kernel && map->offset.v - map->start.v < map->size) {
		map->size -= map->offset.v - map->start.v;
		map->start.v = map->offset.v;
	}
	if (is_kernel && !build_id.size && is_running_kernel(header, map->start.v))
		build_id = op_running_build_id();
	if (!map->build_id_size) {
		memcpy(map->build_id, build_id.bytes, build_id.size);
		map->build_id_size = build_id.size;
	}
}

/* False if the sink declined one. */
static bool deliver_ready(struct recording *recording, struct op_sink *sink)
{
	const struct op_queued *queued;

	while ((queued = op_perfdata_queue_peek(&recording->queue))) {
		struct op_cursor bytes = op_cursor_over(queued->bytes, queued->size);
		struct op_perfdata_record raw;
		struct op_record record;

		if (op_perfdata_take(&bytes, &raw) &&
		    decode(&recording->header, &raw, &record) == OP_DECODED) {
			if (record.kind == OP_RECORD_MAP)
				complete_map(&recording->header, &record);
			recording->time = OP_MAX(recording->time, recording->queue.first_time);
			record.time = recording->time = OP_MAX(recording->time, record.time);
			if (!sink->accept(sink, &record))
				return false;
		}
		op_perfdata_queue_pop(&recording->queue);
	}
	return true;
}

static bool is_worth_queueing(struct recording *recording, const struct op_perfdata_record *raw,
			      const struct op_record *record)
{
	/* perf describes an older process as a fork, though it has none of its parent's code. */
	if (record->kind == OP_RECORD_FORK && record->pid == record->tid)
		return !(raw->misc & MISC_FORK_OF_OLDER_TASK);
	if (record->kind != OP_RECORD_LOSS)
		return true;
	if (raw->type == PERF_RECORD_LOST)
		recording->lost += record->lost;
	else if (raw->misc & MISC_DROPPED_BY_FILTER)
		return false;
	else if (!record->time) /* perf's closing totals, which repeat the kernel's records */
		recording->lost_in_totals += record->lost;
	return raw->type == PERF_RECORD_LOST || record->time;
}

static void stop_reading(struct recording *recording)
{
	struct op_notes *warnings = &recording->plan->warnings;

	if (recording->header.is_cut || recording->reader->broken)
		op_note(warnings,
			"the recording is truncated or damaged: only its first %s was read",
			op_size_text(recording->reader->at).text);
	if (recording->unreadable)
		op_note(warnings, "%llu of the recording's records are damaged, and were left out",
			(unsigned long long)recording->unreadable);
	op_perfdata_reader_destroy(recording->reader);
	recording->reader = NULL;
	op_perfdata_queue_end(&recording->queue);
}

static void read_one(struct recording *recording)
{
	struct op_perfdata_record raw;
	struct op_record record;
	enum op_decoded decoded;

	if (!op_perfdata_next(recording->reader, &raw)) {
		stop_reading(recording);
		return;
	}
	if (raw.type == OP_PERFDATA_FINISHED_ROUND)
		op_perfdata_queue_end_round(&recording->queue);
	if (raw.type >= OP_PERFDATA_ATTR)
		return;
	decoded = decode(&recording->header, &raw, &record);
	recording->unreadable += decoded == OP_DECODE_BAD;
	if (decoded == OP_DECODED && is_worth_queueing(recording, &raw, &record))
		op_perfdata_queue_add(&recording->queue, record.time, raw.whole);
}

static enum op_drained drain(void *self, struct op_sink *sink, struct op_err *err)
{
	struct recording *recording = self;
	struct op_record rest = { OP_RECORD_LOSS, .cpu = UINT32_MAX };

	(void)err;
	for (;;) {
		if (!deliver_ready(recording, sink))
			return OP_DRAINED_SOME;
		if (!recording->reader)
			break;
		read_one(recording);
	}
	if (recording->lost_in_totals > recording->lost) {
		rest.time = recording->time;
		rest.lost = recording->lost_in_totals - recording->lost;
		recording->lost = recording->lost_in_totals;
		sink->accept(sink, &rest);
	}
	return OP_DRAINED_ENDED;
}

const struct op_backend op_perfdata_backend = {
	.name = "perf.data",
	.recognises = recognises,
	.open = open_recording,
	.drain = drain,
	.close = close_recording,
};
