/* A report as one pprof message. These exist only if HAVE_PROTOBUF. */
#pragma once

#include "libop/bytes.h"
#include "report/group/calltree.h"

#define OP_NEED_PPROF (OP_NEED_TREE | OP_NEED_LINES | OP_NEED_LABELS | OP_NEED_ONE_EVENT)

/* Appends to `out`. The report must have been loaded with OP_NEED_PPROF. To send a part of it,
 * as a server's limits may demand, list the ids of its counts; NULL means all. */
void op_pprof_encode(const struct op_report *report, const op_id *counts, size_t count_count,
		     struct op_buffer *out);
/* Appends the gzip stream that files and servers hold such a message in. */
bool op_pprof_compress(const struct op_buffer *message, struct op_buffer *out, struct op_err *err);
