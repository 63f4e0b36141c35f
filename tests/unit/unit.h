/* cmocka with the headers that it needs before it, and seeded numbers for property tests. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#define TEST(name) static void name(void **state __attribute__((unused)))

static inline uint32_t random_below(uint64_t *seed, uint32_t bound)
{
	*seed = *seed * UINT64_C(2862933555777941757) + 3037000493U;
	return (uint32_t)((*seed >> 32) * bound >> 32);
}
