/* Turns the names of events, as perf-list(1) spells them, into the perf_event_attr numbers that the daemon takes. Of
 * perf's modifiers, u, k, h and p have an effect. Tracepoints and groups in braces are not supported. */
#pragma once

#include "common/cursor.h"
#include "common/log.h"
#include "proto/control.pb-c.h"

/* Splits the next event off a list. Commas between slashes belong to the event. */
bool event_names_next(struct cursor *list, struct cursor *ret);

/* Fills in all of *ret but its name. `devices` is the directory of PMUs in sysfs. */
int event_names_parse(const char *name, const char *devices, Hotasm__EventSpec *ret, struct failure *failure);
