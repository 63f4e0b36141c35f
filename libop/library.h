/* Libraries that are loaded at first use. They bring dozens more with them, and loading them all
 * would be most of the time of a small report or a short run. */
#pragma once

#include <stddef.h>

#include "libop/error.h"

struct op_library_function {
	const char *name;
	void *pointer; /* where its address goes */
};

/* `user` is what needs the library, for the error. It stays loaded. */
bool op_library_load(const char *soname, const struct op_library_function *functions,
		     const char *user, struct op_err *err);

/* Defines `lib`, with a member for each function that LIST(X) gives to X, and load_library(user,
 * err), which must succeed before any is called. */
#define OP_LIBRARY(soname, LIST)                                                               \
	static struct {                                                                        \
		LIST(OP_LIBRARY_MEMBER)                                                        \
	} lib;                                                                                 \
	static bool load_library(const char *user, struct op_err *err)                         \
	{                                                                                      \
		static const struct op_library_function all[] = { LIST(OP_LIBRARY_ROW){ 0 } }; \
		return op_library_load(soname, all, user, err);                                \
	}
#define OP_LIBRARY_MEMBER(name) __typeof__(name) *(name);
#define OP_LIBRARY_ROW(name) { #name, &lib.name },
