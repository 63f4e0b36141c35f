/* The code that the kernel maps into every process. */
#pragma once

#include "daemon/images/image.h"

struct op_image *op_vdso_map(struct op_images *images, const struct op_record *map);
