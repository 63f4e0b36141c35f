/* The attributor as several sinks, for a backend that drains on several threads. */
#pragma once

#include "daemon/record.h"

struct op_shards;

/* As struct op_sink's `share` and `gather`; `whole` is an attributor's. */
struct op_sink *op_shards_share(struct op_sink *whole, unsigned index);
void op_shards_gather(struct op_sink *whole);
/* NULL is fine. */
void op_shards_destroy(struct op_shards *shards);
