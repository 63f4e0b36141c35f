/* The events that work on this machine. */
#pragma once

#include "libop/events/event.h"

/* As op_events_each, without those that the CPU cannot sample. */
void op_working_events_each(op_event_visitor *visit, void *context);
