/* Event specifications: any text gives a usable event, or an error with a remedy. */
#include <fcntl.h>

#include "libop/events/event.h"
#include "libop/file.h"

#define PMU "bus/event_source/devices/cpu/"

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

static char sysfs[] = "/tmp/opkit-fuzz.XXXXXX";

static void remove_sysfs(void)
{
	op_remove_tree(AT_FDCWD, sysfs);
}

/* A small sysfs of our own, so that every source of names is reached on any machine. */
int LLVMFuzzerInitialize(int *argc, char ***argv)
{
	static const char *const files[][2] = {
		{ PMU "type", "4" },
		{ PMU "format/event", "config:0-7,32-35" },
		{ PMU "format/umask", "config:8-15" },
		{ PMU "events/mem-stores", "event=0xcd,umask=2" },
		{ "kernel/tracing/available_events", "sched:sched_switch" },
		{ "kernel/tracing/events/sched/sched_switch/id", "316" },
	};

	(void)argc, (void)argv;
	if (!mkdtemp(sysfs) || atexit(remove_sysfs) != 0)
		abort();
	for (size_t i = 0; i < OP_LENGTH(files); i++) {
		OP_AUTO_FREE char *path = op_format("%s/%s", sysfs, files[i][0]);
		OP_AUTO_FREE char *folder = op_strndup(path, (size_t)(strrchr(path, '/') - path));
		OP_AUTO_CLOSE int fd = op_make_dirs(folder, 0700) ? creat(path, 0600) : -1;

		if (dprintf(fd, "%s\n", files[i][1]) < 0)
			abort();
	}
	/* A small model, since each unknown name is compared with all of its events. */
	setenv("LIBPFM_FORCE_PMU", "ix86arch", 0);
	return setenv("OPKIT_SYSFS", sysfs, 1);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	OP_AUTO_FREE char *spec = op_strndup((const char *)bytes, size);
	struct op_event event;
	struct op_err err;

	if (!op_event_resolve(spec, &event, &err)) {
		if (!*err.cause || !*err.remedy)
			abort();
	} else if (!*event.name || (!event.kernel && !event.user) ||
		   (event.code_count == 0) != (event.kind == OP_EVENT_WAIT)) {
		abort();
	}
	return 0;
}
