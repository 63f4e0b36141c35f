/* Loads a library, and looks up its functions. */
#include "libop/library.h"

#include <dlfcn.h>
#include <string.h>

bool op_library_load(const char *soname, const struct op_library_function *functions,
		     const char *user, struct op_err *err)
{
	void *library = dlopen(soname, RTLD_LAZY | RTLD_LOCAL);

	if (!library)
		return op_fail(err, 0, "install the package that holds it", "%s needs %s (%s)",
			       user, soname, dlerror());
	for (; functions->name; functions++) {
		void *address = dlsym(library, functions->name);

		if (!address)
			return op_fail(err, 0, "install a newer version of it",
				       "%s needs %s, which lacks %s", user, soname,
				       functions->name);
		memcpy(functions->pointer, &address, sizeof(address));
	}
	return true;
}
