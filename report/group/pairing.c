/* Taking out of names what differs between builds of one program. */
#include "report/group/pairing.h"

#include <string.h>

#include "libop/file.h"
#include "libop/text.h"

#define RUST_HASH_DIGITS 16

char *op_pairing_image(const char *path)
{
	char *name = op_strdup(op_base_name(path)), *version = strstr(name, ".so.");

	if (version && !version[3 + strspn(version + 3, ".0123456789")])
		version[3] = '\0';
	return name;
}

static void cut_clone_suffix(char *name)
{
	static const char *const suffixes[] = { ".constprop", ".isra",	     ".part", ".cold",
						".lto_priv",  ".localalias", ".llvm", ".__uniq" };

	for (size_t i = 0; i < OP_LENGTH(suffixes); i++) {
		size_t length = strlen(suffixes[i]);
		char *at = strstr(name, suffixes[i]);

		/* Go has dots in its own names, so a number must follow, except after ".cold". */
		if (at && at != name &&
		    ((at[length] == '.' && strspn(at + length + 1, "0123456789")) ||
		     strcmp(at, ".cold") == 0))
			*at = '\0';
	}
}

/* A legacy Rust symbol is _ZN...17hHASHE. */
static void cut_rust_hash(char *name)
{
	size_t length = strlen(name), tail = strlen("17h") + RUST_HASH_DIGITS + strlen("E");

	if (!op_starts_with(name, "_ZN") || length <= tail || name[length - 1] != 'E')
		return;

	char *hash = name + length - tail;

	if (op_starts_with(hash, "17h") && strspn(hash + 3, "0123456789abcdef") == RUST_HASH_DIGITS)
		*hash = '\0';
}

char *op_pairing_symbol(const char *linked_name)
{
	char *name = op_strdup(linked_name);

	cut_clone_suffix(name);
	cut_rust_hash(name);
	return name;
}
