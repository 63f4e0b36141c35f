/* For views of a session directory as a whole. */
#pragma once

#include "report/format/format.h"

/* The one --input, or else the session directory. */
static inline bool op_one_session_dir(const struct op_request *request, const char **dir,
				      struct op_err *err)
{
	*dir = request->inputs.count ? request->inputs.at[0] : request->session_dir;
	return request->inputs.count < 2 ||
	       op_fail(err, 0, "give --input once", "this view reads one session directory");
}
