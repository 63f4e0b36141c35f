/* The scanner's queue and threads. One thread is enough, until a process holds it up. */
#include "daemon/process/scanner.h"

#include "daemon/thread.h"

#define MAX_REQUESTS 1024
#define MAX_READERS 8
#define STUCK_AFTER (500 * OP_MILLISECOND)
#define STOP_PATIENCE (2 * OP_SECOND)

/* In the queue: list every process. */
#define EVERY_PROCESS 0
#define IDLE (-1)

struct reader {
	struct op_scanner *scanner;
	pthread_t thread;
	pid_t pid; /* being read, or IDLE */
	int64_t since;
};

struct op_scanner {
	pid_t root;
	op_snapshot_taker *take;
	void *context;

	struct op_monitor monitor;
	struct reader readers[MAX_READERS];
	unsigned reader_count;
	op_pids queue;
	size_t singles; /* asked for one by one since the queue was last empty */
	bool all_asked, stopping;
};

static bool is_being_read(const struct op_scanner *scanner, pid_t pid)
{
	for (unsigned i = 0; i < scanner->reader_count; i++)
		if (scanner->readers[i].pid == pid)
			return true;
	return false;
}

/* Waits for work. False when it is time to stop. */
static bool next_pid(struct reader *reader, op_pids *listed)
{
	struct op_scanner *scanner = reader->scanner;

	OP_HOLD(&scanner->monitor);
	for (; listed->count; listed->count--)
		*OP_PUSH(&scanner->queue) = listed->at[listed->count - 1];
	reader->pid = IDLE;
	while (!scanner->stopping) {
		bool from_queue = scanner->queue.count;

		if (!from_queue && !scanner->all_asked) {
			scanner->singles = 0;
			op_monitor_tell(&scanner->monitor);
			while (!scanner->stopping && !scanner->queue.count && !scanner->all_asked)
				op_monitor_wait(&scanner->monitor, OP_FOR_EVER);
			continue;
		}

		pid_t pid = from_queue ? scanner->queue.at[--scanner->queue.count] : EVERY_PROCESS;

		scanner->all_asked &= from_queue;
		if (pid == EVERY_PROCESS || !is_being_read(scanner, pid)) {
			reader->pid = pid;
			reader->since = op_monotonic_now();
			return true;
		}
	}
	return false;
}

static void *run(void *self)
{
	struct reader *reader = self;
	struct op_scanner *scanner = reader->scanner;
	op_pids listed = { 0 };

	while (next_pid(reader, &listed)) {
		struct op_snapshot snapshot = { 0 };

		if (reader->pid == EVERY_PROCESS)
			op_procfs_processes(scanner->root, &listed);
		else if (op_procfs_snapshot(reader->pid, &snapshot))
			scanner->take(scanner->context, &snapshot);
		op_snapshot_free(&snapshot);
	}
	free(listed.at);
	return NULL;
}

static bool is_stuck(const struct reader *reader)
{
	return reader->pid != IDLE && op_monotonic_now() - reader->since > STUCK_AFTER;
}

/* With the monitor held, when there is work. */
static void find_reader(struct op_scanner *scanner)
{
	op_monitor_tell(&scanner->monitor);
	for (unsigned i = 0; i < scanner->reader_count; i++)
		if (!is_stuck(&scanner->readers[i]))
			return;
	if (scanner->reader_count == MAX_READERS || scanner->stopping)
		return;

	struct reader *reader = &scanner->readers[scanner->reader_count++];

	*reader = (struct reader){ .scanner = scanner, .pid = IDLE };
	reader->thread = op_thread_start("opd-scan", run, reader);
}

struct op_scanner *op_scanner_create(pid_t root, op_snapshot_taker *take, void *context)
{
	struct op_scanner *scanner = op_alloc(1, sizeof(*scanner));

	*scanner = (struct op_scanner){ .root = root, .take = take, .context = context };
	op_monitor_init(&scanner->monitor);
	OP_HOLD(&scanner->monitor);
	find_reader(scanner);
	return scanner;
}

static void ask_to_stop(struct op_scanner *scanner)
{
	OP_HOLD(&scanner->monitor);
	scanner->stopping = true;
	op_monitor_tell(&scanner->monitor);
}

bool op_scanner_destroy(struct op_scanner *scanner)
{
	struct timespec deadline = op_timespec(op_wall_now() + STOP_PATIENCE);
	bool stopped = true;

	ask_to_stop(scanner);
	for (unsigned i = 0; i < scanner->reader_count; i++)
		stopped &= !pthread_timedjoin_np(scanner->readers[i].thread, NULL, &deadline);
	if (stopped) {
		free(scanner->queue.at);
		free(scanner);
	}
	return stopped;
}

void op_scanner_ask(struct op_scanner *scanner, pid_t pid)
{
	OP_HOLD(&scanner->monitor);
	if (scanner->singles++ < MAX_REQUESTS)
		*OP_PUSH(&scanner->queue) = pid;
	else
		scanner->all_asked = true;
	find_reader(scanner);
}

void op_scanner_ask_all(struct op_scanner *scanner)
{
	OP_HOLD(&scanner->monitor);
	scanner->all_asked = true;
	find_reader(scanner);
}

void op_scanner_wait(struct op_scanner *scanner, int64_t deadline)
{
	OP_HOLD(&scanner->monitor);
	while (op_monotonic_now() < deadline) {
		bool queued = scanner->queue.count || scanner->all_asked, busy = queued;

		for (unsigned i = 0; i < scanner->reader_count; i++) {
			const struct reader *reader = &scanner->readers[i];

			busy |= reader->pid == EVERY_PROCESS ||
				(reader->pid != IDLE && !is_stuck(reader));
		}
		if (!busy)
			return;
		if (queued)
			find_reader(scanner);
		op_monitor_wait(&scanner->monitor, op_monotonic_now() + STUCK_AFTER / 4);
	}
}
