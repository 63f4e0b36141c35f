/* Giving up the rights of root. Each leaves the reason for a failure in errno. */
#pragma once

#include <stdbool.h>

/* For root: no groups, and the user and group `nobody`. */
bool op_become_nobody(void);
/* Every capability, and the means of gaining one by running a program. */
bool op_drop_capabilities(void);
