/* A file that appears under its name only when it is whole. There is one draft at a time. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* Creates the draft beside `path`. -1, with errno, on failure. A fatal signal removes it. */
int op_part_file_open(const char *path, mode_t mode);
/* Renames the draft if `keep`, and else removes it. False, with errno, if the rename failed. */
bool op_part_file_end(const char *path, bool keep);
