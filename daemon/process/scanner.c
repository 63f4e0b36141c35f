/* The scanner's queue and thread. */
#include "daemon/process/scanner.h"

#include "daemon/thread.h"

#define MAX_REQUESTS 1024

struct op_scanner {
	pid_t root;
	op_snapshot_taker *take;
	void *context;
	pthread_t thread;

	struct op_monitor monitor;
	op_pids asked;
	bool all_asked, busy, stopping;
};

static void scan(struct op_scanner *scanner, const op_pids *pids)
{
	for (size_t i = 0; i < pids->count; i++) {
		struct op_snapshot snapshot;

		if (op_procfs_snapshot(pids->at[i], &snapshot))
			scanner->take(scanner->context, &snapshot);
		op_snapshot_free(&snapshot);
	}
}

/* Waits for work. False when it is time to stop. */
static bool next_batch(struct op_scanner *scanner, op_pids *pids, bool *all)
{
	OP_HOLD(&scanner->monitor);
	scanner->busy = false;
	op_monitor_tell(&scanner->monitor);
	while (!scanner->stopping && !scanner->all_asked && !scanner->asked.count)
		op_monitor_wait(&scanner->monitor, OP_FOR_EVER);
	if (scanner->stopping)
		return false;
	*pids = scanner->asked;
	*all = scanner->all_asked;
	scanner->asked = (op_pids){ 0 };
	scanner->all_asked = false;
	scanner->busy = true;
	return true;
}

static void *run(void *self)
{
	struct op_scanner *scanner = self;
	op_pids pids;

	for (bool all; next_batch(scanner, &pids, &all); free(pids.at)) {
		if (all)
			op_procfs_processes(scanner->root, &pids);
		scan(scanner, &pids);
	}
	return NULL;
}

struct op_scanner *op_scanner_create(pid_t root, op_snapshot_taker *take, void *context)
{
	struct op_scanner *scanner = op_alloc(1, sizeof(*scanner));

	*scanner = (struct op_scanner){ .root = root, .take = take, .context = context };
	op_monitor_init(&scanner->monitor);
	scanner->thread = op_thread_start("opd-scan", run, scanner);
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
	struct timespec deadline = op_timespec(op_wall_now() + 2 * OP_SECOND);

	ask_to_stop(scanner);
	if (pthread_timedjoin_np(scanner->thread, NULL, &deadline))
		return false;
	free(scanner->asked.at);
	free(scanner);
	return true;
}

void op_scanner_ask(struct op_scanner *scanner, pid_t pid)
{
	OP_HOLD(&scanner->monitor);
	if (scanner->asked.count < MAX_REQUESTS)
		*OP_PUSH(&scanner->asked) = pid;
	else
		scanner->all_asked = true;
	op_monitor_tell(&scanner->monitor);
}

void op_scanner_ask_all(struct op_scanner *scanner)
{
	OP_HOLD(&scanner->monitor);
	scanner->all_asked = true;
	op_monitor_tell(&scanner->monitor);
}

void op_scanner_wait(struct op_scanner *scanner, int64_t deadline)
{
	OP_HOLD(&scanner->monitor);
	while (scanner->busy || scanner->all_asked || scanner->asked.count)
		if (!op_monitor_wait(&scanner->monitor, deadline))
			return;
}
