/* The part of thirds.c that lives in a shared library. */
#include <stdint.h>

uint64_t library_share(uint64_t steps);

uint64_t library_share(uint64_t steps)
{
	uint64_t state = steps | 1;

	for (uint64_t i = 0; i < steps; i++)
		state ^= (state << 7) + (state >> 9);
	return state;
}
