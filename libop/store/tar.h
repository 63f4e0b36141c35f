/* As much of the ustar format as a packed span needs: regular files with short names. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define OP_TAR_BLOCK 512
#define OP_TAR_NAME 100

static inline uint64_t op_tar_padded(uint64_t size)
{
	return (size + OP_TAR_BLOCK - 1) / OP_TAR_BLOCK * OP_TAR_BLOCK;
}

void op_tar_header(unsigned char block[OP_TAR_BLOCK], const char *name, uint64_t size,
		   int64_t seconds);
/* False if the block is not a regular file's header. */
bool op_tar_parse(const unsigned char block[OP_TAR_BLOCK], char name[OP_TAR_NAME + 1],
		  uint64_t *size);
