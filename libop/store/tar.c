/* Headers of ustar members. */
#include "libop/store/tar.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
	MODE = 100,
	UID = 108,
	GID = 116,
	SIZE = 124,
	TIME = 136,
	SUM = 148,
	TYPE = 156,
	MAGIC = 257
};

#define SUM_WIDTH 8
#define LARGEST_NUMBER 077777777777ull

/* The checksum's own field counts as spaces. */
static unsigned checksum(const unsigned char *block)
{
	unsigned sum = 0;

	for (size_t i = 0; i < OP_TAR_BLOCK; i++)
		sum += i >= SUM && i < SUM + SUM_WIDTH ? ' ' : block[i];
	return sum;
}

static void put_octal(unsigned char *field, int width, unsigned long long value)
{
	char digits[24];

	snprintf(digits, sizeof(digits), "%0*llo", width - 1, value & LARGEST_NUMBER);
	memcpy(field, digits, (size_t)width - 1);
}

static uint64_t take_octal(const unsigned char *field, size_t width)
{
	char digits[16] = "";

	memcpy(digits, field, width);
	return strtoull(digits, NULL, 8) & LARGEST_NUMBER;
}

void op_tar_header(unsigned char block[OP_TAR_BLOCK], const char *name, uint64_t size,
		   int64_t seconds)
{
	static const char magic[] = { 'u', 's', 't', 'a', 'r', 0, '0', '0' };

	memset(block, 0, OP_TAR_BLOCK);
	snprintf((char *)block, OP_TAR_NAME, "%s", name);
	put_octal(block + MODE, 8, 0640);
	put_octal(block + UID, 8, 0);
	put_octal(block + GID, 8, 0);
	put_octal(block + SIZE, 12, size);
	put_octal(block + TIME, 12, (unsigned long long)seconds);
	block[TYPE] = '0';
	memcpy(block + MAGIC, magic, sizeof(magic));
	put_octal(block + SUM, SUM_WIDTH, checksum(block));
}

bool op_tar_parse(const unsigned char block[OP_TAR_BLOCK], char name[OP_TAR_NAME + 1],
		  uint64_t *size)
{
	if (memcmp(block + MAGIC, "ustar", 5) != 0 || block[TYPE] != '0' ||
	    take_octal(block + SUM, SUM_WIDTH) != checksum(block))
		return false;
	memcpy(name, block, OP_TAR_NAME);
	name[OP_TAR_NAME] = 0;
	*size = take_octal(block + SIZE, 12);
	return true;
}
