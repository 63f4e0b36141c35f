/* Landlock, by its system calls, since no C library covers them. */
#include "libop/confine/write_limit.h"

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "libop/file.h"

#ifdef SYS_landlock_create_ruleset
/* From <linux/landlock.h>, whose older versions lack some. */
enum { ASK_VERSION = 1, PATH_BENEATH = 1, FIRST_WITH_TRUNCATE = 3 };

#define WRITE_FILE (UINT64_C(1) << 1)
/* Removing and making each kind of file, moving between directories, and truncating. */
#define OTHER_CHANGES UINT64_C(0x7ff0)

static bool allow(int rules, int place, uint64_t rights)
{
	struct __attribute__((packed)) {
		uint64_t rights;
		int32_t place;
	} rule = { rights, place };

	return syscall(SYS_landlock_add_rule, rules, PATH_BENEATH, &rule, 0) == 0;
}

void op_limit_writes_to(int dir)
{
	const uint64_t changes = WRITE_FILE | OTHER_CHANGES;

	if (syscall(SYS_landlock_create_ruleset, NULL, 0, ASK_VERSION) < FIRST_WITH_TRUNCATE)
		return;

	OP_AUTO_CLOSE int rules =
		(int)syscall(SYS_landlock_create_ruleset, &changes, sizeof(changes), 0);
	OP_AUTO_CLOSE int null = open("/dev/null", O_PATH | O_CLOEXEC);

	allow(rules, null, WRITE_FILE);
	if (allow(rules, dir, changes))
		syscall(SYS_landlock_restrict_self, rules, 0);
}
#else
void op_limit_writes_to(int dir)
{
	(void)dir;
}
#endif
