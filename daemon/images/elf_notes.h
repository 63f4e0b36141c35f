/* The little that opd reads of an ELF file itself: its header and its notes. */
#pragma once

#include "daemon/images/image.h"

/* False if `fd` is not an ELF file. The build-id is empty if it has none. */
bool op_elf_build_id(int fd, struct op_build_id *build_id);
/* From a file of bare notes, such as /sys/kernel/notes. */
struct op_build_id op_notes_file_build_id(const char *path);
