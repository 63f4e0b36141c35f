/* Keeping a process from writing outside one directory, even if it is root's. */
#pragma once

/* For this thread, and those and the children that it starts. It takes no-new-privs, and does
 * nothing on a kernel without the Landlock of Linux 6.2. /dev/null stays open to writing. */
void op_limit_writes_to(int dir);
