/* What backends need from the administrator: opkit.ko loaded, and oprofilefs mounted. */
#pragma once

#include <stdio.h>

#include "libop/error.h"
#include "libop/notes.h"

/* Loads and mounts whatever `backend` needs and is missing. For most backends that is nothing.
 * On failure, it undoes what this call did. */
bool op_module_prepare(const char *backend, struct op_err *err);

/* Unmounts and unloads what op_module_prepare set up, in any earlier call, and checks that it is
 * gone. Call it once the daemon has exited. What keeps it busy is named in the error; or only in
 * a note, if that is another session's daemon and `backend`, this session's, has no use for it. */
bool op_module_remove(const char *backend, struct op_notes *notes, struct op_err *err);

/* --list-backends: which are usable here, and for the rest why not. It changes nothing. */
void op_backends_list(FILE *out, bool json);
