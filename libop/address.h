/* Three kinds of address. They are equal in many binaries, so each has a type of its own. */
#pragma once

#include <stdint.h>

/* In a live process or kernel: what a backend reports. */
struct op_runaddr {
	uint64_t v;
};

/* In an image: what the store keeps. See enum op_image_kind for where each kind counts from. */
struct op_fileoff {
	uint64_t v;
};

/* As linked: what symbol tables and debug data use. */
struct op_elfaddr {
	uint64_t v;
};
