/* Carrying out the control protocol's commands. */
#pragma once

#include "daemon/collect/collector.h"
#include "daemon/service/server.h"

/* Answers the request, now or when the store has done its part. False for a shutdown, which the
 * caller answers once it is done. */
bool op_command_run(struct op_collector *collector, struct op_client_request *request);
