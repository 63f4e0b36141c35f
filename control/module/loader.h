/* opkit.ko itself: found, loaded and unloaded through libkmod. */
#pragma once

#include "libop/error.h"

bool op_module_is_loaded(void);
/* By op_module_load, in this or any earlier process. */
bool op_module_is_ours(void);
/* Everything that can be known without trying. */
bool op_module_can_load(struct op_err *err);
bool op_module_load(struct op_err *err);
/* While something refers to it, err->errnum is EWOULDBLOCK. */
bool op_module_unload(struct op_err *err);
