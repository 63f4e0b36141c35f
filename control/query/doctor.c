/* --doctor: what hinders profiling here. It prints each fix, and runs none. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/capability.h>
#include <sys/resource.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "control/daemon.h"
#include "control/probe.h"
#include "control/query/query.h"
#include "control/sticky.h"
#include "libop/events/pmu.h"
#include "libop/file.h"
#include "libop/text.h"

#define SYSCTL(name) "/proc/sys/kernel/" name
#define PERFMON_CAPABILITY 38 /* Linux 5.8; older headers lack its name */
/* Rings below this lose samples on a busy CPU. */
#define MODEST_RING_BYTES (132 << 10)
#define SPARE_DESCRIPTORS 32

enum level { FINE, LIMITED, BROKEN };

struct patient {
	const char *dir;
	struct op_settings settings;
	unsigned cpus;
	int open_errno; /* of the plainest event */
	long long paranoid;
};

struct finding {
	enum level level;
	char text[1100], fix[1100];
};

#define FIND(finding, how_bad, ...)    \
	((finding)->level = (how_bad), \
	 snprintf((finding)->text, sizeof((finding)->text), __VA_ARGS__))
#define FIX(finding, ...) snprintf((finding)->fix, sizeof((finding)->fix), __VA_ARGS__)

static bool is_capable(unsigned capability)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = { 0 };

	return syscall(SYS_capget, &header, sets) == 0 &&
	       (sets[capability / 32].effective >> capability % 32 & 1);
}

static bool may_sample_all(void)
{
	return is_capable(CAP_SYS_ADMIN) || is_capable(PERFMON_CAPABILITY);
}

static long long sysctl_or(const char *path, long long fallback)
{
	long long value;

	return op_read_number(path, &value) ? value : fallback;
}

static void check_paranoid(const struct patient *patient, struct finding *finding)
{
	long long level = patient->paranoid;

	if (access(SYSCTL("perf_event_paranoid"), F_OK) != 0) {
		FIND(finding, BROKEN, "this kernel has no perf events");
		FIX(finding, "boot a kernel built with CONFIG_PERF_EVENTS");
	} else if (may_sample_all() || level <= 0) {
		FIND(finding, FINE,
		     "perf_event_paranoid is %lld, and this user may sample the whole machine",
		     level);
	} else if (level > 2 && patient->open_errno) {
		FIND(finding, BROKEN, "perf_event_paranoid is %lld, so only root may profile",
		     level);
		FIX(finding, "sudo sysctl kernel.perf_event_paranoid=2");
	} else {
		FIND(finding, LIMITED,
		     "perf_event_paranoid is %lld: --run and --pid work%s, and --start needs root",
		     level, level > 1 ? " without kernel samples" : "");
		FIX(finding, "sudo sysctl kernel.perf_event_paranoid=%d", level > 1 ? 1 : 0);
	}
}

static void check_kernel_names(const struct patient *patient, struct finding *finding)
{
	long long level = sysctl_or(SYSCTL("kptr_restrict"), 0);

	/* The kernel's own rule for showing addresses in /proc/kallsyms. */
	if ((level == 0 && patient->paranoid <= 1) || (level <= 1 && is_capable(CAP_SYSLOG))) {
		FIND(finding, FINE, "kptr_restrict is %lld, and kernel functions can be named",
		     level);
		return;
	}
	FIND(finding, LIMITED,
	     "kptr_restrict is %lld, and kernel addresses are hidden from this user", level);
	if (is_capable(CAP_SYSLOG))
		FIX(finding, "sudo sysctl kernel.kptr_restrict=1");
	else
		FIX(finding, "sudo sysctl kernel.kptr_restrict=0 kernel.perf_event_paranoid=%lld",
		    OP_MIN(patient->paranoid, 1));
}

static void check_locked_memory(const struct patient *patient, struct finding *finding)
{
	uint64_t page = (uint64_t)sysconf(_SC_PAGESIZE);
	uint64_t wanted = patient->settings.buffer_size ? patient->settings.buffer_size + page
							: MODEST_RING_BYTES;
	struct rlimit limit = { 0 };

	getrlimit(RLIMIT_MEMLOCK, &limit);
	if (is_capable(CAP_IPC_LOCK) || patient->paranoid < 0 || limit.rlim_max == RLIM_INFINITY) {
		FIND(finding, FINE, "no limit applies to this user's buffers");
		return;
	}

	uint64_t each = (uint64_t)sysctl_or(SYSCTL("perf_event_mlock_kb"), 0) * 1024 +
			limit.rlim_max / patient->cpus;

	FIND(finding,
	     each >= wanted	? FINE
	     : each >= 2 * page ? LIMITED
				: BROKEN,
	     "perf_event_mlock_kb and ulimit -l allow %s for each CPU, and a buffer should have %s",
	     op_size_text(each).text, op_size_text(wanted).text);
	if (each < wanted)
		FIX(finding, "sudo sysctl kernel.perf_event_mlock_kb=%" PRIu64,
		    OP_MAX(wanted / 1024 + 1, 516));
}

static void check_descriptors(const struct patient *patient, struct finding *finding)
{
	/* One more on each CPU follows mappings and tasks. */
	uint64_t events = OP_MAX(patient->settings.events.count, 1) + patient->settings.waits + 1;
	uint64_t wanted = events * patient->cpus + SPARE_DESCRIPTORS;
	struct rlimit limit = { 0 };

	getrlimit(RLIMIT_NOFILE, &limit);
	FIND(finding, limit.rlim_max >= wanted ? FINE : LIMITED,
	     "the hard limit on open files is %ju, and these settings may need %" PRIu64,
	     (uintmax_t)limit.rlim_max, wanted);
	if (limit.rlim_max < wanted)
		FIX(finding, "sudo prlimit --pid $$ --nofile=%" PRIu64, OP_MAX(wanted, 1024));
}

static void check_rate(const struct patient *patient, struct finding *finding)
{
	unsigned rate = patient->settings.rate;
	long long most = sysctl_or(SYSCTL("perf_event_max_sample_rate"), rate);

	FIND(finding, most >= rate ? FINE : LIMITED,
	     "perf_event_max_sample_rate is %lld, and the rate asked for is %u", most, rate);
	if (most < rate)
		FIX(finding, "sudo sysctl kernel.perf_event_max_sample_rate=%u", rate);
}

static void check_seccomp(const struct patient *patient, struct finding *finding)
{
	OP_AUTO_BUFFER struct op_buffer status = { 0 };

	op_read_file(AT_FDCWD, "/proc/self/status", 1 << 16, &status);

	bool filtered = strstr(op_buffer_text(&status), "\nSeccomp:\t2");
	bool paranoid = patient->open_errno == EACCES && patient->paranoid > 2 && !may_sample_all();

	if (!patient->open_errno || paranoid) {
		FIND(finding, FINE, "%s",
		     filtered ? "a filter is in force, and lets perf_event_open through"
			      : "no filter is in force");
	} else if (filtered) {
		FIND(finding, BROKEN, "a filter is in force, and perf_event_open fails: %s",
		     strerror(patient->open_errno));
		FIX(finding, "docker run --cap-add=PERFMON ...  # or for a systemd unit: "
			     "SystemCallFilter=perf_event_open");
	} else {
		FIND(finding, BROKEN, "no filter is in force, yet perf_event_open fails: %s",
		     strerror(patient->open_errno));
		FIX(finding,
		    "sudo dmesg | grep -i denied  # shows whether a security module refuses it");
	}
}

static void check_pmu(const struct patient *patient, struct finding *finding)
{
	int reason = op_probe_spec("cycles");
	struct op_pmus pmus;

	op_pmus_read(&pmus);
	if (!reason || (patient->open_errno && pmus.count)) {
		FIND(finding, FINE, "there are hardware counters, for %u core type%s",
		     OP_MAX(pmus.count, 1), pmus.count > 1 ? "s" : "");
		return;
	}
	FIND(finding, LIMITED, "%s, so only software events and tracepoints work",
	     pmus.count ? "the PMU cannot sample cycles"
			: "this machine shows no hardware counters");
	FIX(finding, "opctl --event=cpu-clock  # or pass the PMU through, as with qemu -cpu host");
}

static char *shell_quoted(const char *text)
{
	struct op_buffer quoted = { 0 };

	op_put_format(&quoted, "'");
	for (; *text; text++)
		op_put_format(&quoted, "%.*s", *text == '\'' ? 4 : 1,
			      *text == '\'' ? "'\\''" : text);
	op_put_format(&quoted, "'");
	return (char *)quoted.bytes;
}

static void check_store(const struct patient *patient, struct finding *finding)
{
	OP_AUTO_FREE char *nearest = op_strdup(patient->dir);
	struct statvfs space;

	for (char *slash;
	     access(nearest, F_OK) != 0 && errno == ENOENT && (slash = strrchr(nearest, '/'));)
		slash[slash == nearest] = 0;

	OP_AUTO_FREE char *quoted = shell_quoted(nearest);
	OP_AUTO_FREE char *inside = op_format("%s/.", nearest);

	if (access(inside, W_OK | X_OK) != 0 || statvfs(nearest, &space) != 0) {
		FIND(finding, geteuid() ? LIMITED : BROKEN, "%s cannot be written: %s",
		     patient->dir, strerror(errno));
		FIX(finding, "export OPKIT_SESSION_DIR=\"$HOME/opkit_data\"%s",
		    geteuid() ? "  # or use sudo" : "");
		return;
	}

	uint64_t room = (uint64_t)space.f_bavail * space.f_frsize;

	FIND(finding,
	     room >= patient->settings.max_disk ? FINE
	     : room >= 1 << 20			? LIMITED
						: BROKEN,
	     "%s can be written, with %s free for a store of up to %s", patient->dir,
	     op_size_text(room).text, op_size_text(patient->settings.max_disk).text);
	if (finding->level == LIMITED)
		FIX(finding, "opctl --max-disk=%" PRIu64 "K", room / 2048);
	else if (finding->level == BROKEN)
		FIX(finding, "df -h %s  # then free space there", quoted);
}

static void find_error(struct finding *finding, const struct op_err *err)
{
	FIND(finding, err->errnum == EACCES || err->errnum == EPERM ? LIMITED : BROKEN, "%s",
	     err->cause);
	FIX(finding, "%s", err->remedy);
}

static void check_settings(const struct patient *patient, struct finding *finding)
{
	OP_AUTO_STICKY struct op_sticky sticky = { 0 };
	OP_AUTO_NOTES struct op_notes notes = { 0 };
	struct op_err err;

	if (op_sticky_prepare(&sticky, patient->dir, &(op_setting_changes){ 0 }, &notes, &err))
		FIND(finding, FINE, "%s",
		     sticky.before.size ? "the settings file is sound" : "the defaults apply");
	else
		find_error(finding, &err);
}

static void check_daemon(const struct patient *patient, struct finding *finding)
{
	OP_AUTO_SIGHTING struct op_sighting seen = { 0 };
	struct op_err err;

	if (!op_daemon_sight(patient->dir, &seen, &err) ||
	    (seen.state == OP_STATE_HUNG && !op_explain_hang(&seen.daemon, &err))) {
		find_error(finding, &err);
	} else if (seen.was_killed) {
		FIND(finding, LIMITED, OP_KILLED_NOTE);
		FIX(finding, "opctl --start");
	} else {
		FIND(finding, FINE, "%s",
		     seen.state == OP_STATE_IDLE ? "none is running" : "it answers");
	}
}

static const struct check {
	const char *name;
	void (*examine)(const struct patient *patient, struct finding *finding);
} checks[] = {
	{ "paranoid", check_paranoid },
	{ "kptr_restrict", check_kernel_names },
	{ "locked-memory", check_locked_memory },
	{ "descriptors", check_descriptors },
	{ "rate-limit", check_rate },
	{ "seccomp", check_seccomp },
	{ "pmu", check_pmu },
	{ "store", check_store },
	{ "settings", check_settings },
	{ "daemon", check_daemon },
};

static void report(const char *name, const struct finding *finding, json_object *list)
{
	static const char *const levels[] = {
		[FINE] = "ok", [LIMITED] = "warning", [BROKEN] = "problem"
	};

	if (list) {
		json_object *item = op_answer_add_item(list);

		op_json_add_text(item, "check", name);
		op_json_add_text(item, "level", levels[finding->level]);
		op_json_add_text(item, "finding", finding->text);
		op_json_add_text(item, "fix", *finding->fix ? finding->fix : NULL);
		return;
	}
	op_say("%-8s %-14s %s", levels[finding->level], name, finding->text);
	if (*finding->fix)
		op_say("%-8s %-14s fix: %s", "", "", finding->fix);
}

bool op_query_doctor(const struct op_command *command, struct op_notes *notes, struct op_err *err)
{
	OP_AUTO_JSON json_object *answer = op_answer_create();
	json_object *list = command->json ? op_answer_add_list(answer, "checks") : NULL;
	struct patient patient = {
		.dir = command->session_dir,
		.cpus = (unsigned)OP_MAX(sysconf(_SC_NPROCESSORS_ONLN), 1),
		.open_errno = op_probe_spec("cpu-clock"),
		.paranoid = sysctl_or(SYSCTL("perf_event_paranoid"), 2),
	};

	(void)notes;
	op_settings_init(&patient.settings);
	/* check_settings reports a failure. */
	op_settings_load(&patient.settings, patient.dir, err);
	for (size_t i = 0; i < OP_LENGTH(checks); i++) {
		struct finding finding = { 0 };

		checks[i].examine(&patient, &finding);
		report(checks[i].name, &finding, list);
	}
	if (list)
		op_answer_print(answer);
	op_settings_free(&patient.settings);
	return true;
}
