/* Turns the names of events, as perf spells them, into the numbers that the daemon takes. */
#pragma once

#include "common/cursor.h"
#include "common/log.h"
#include "proto/control.pb-c.h"

/* Splits the next event off a list. Commas between slashes belong to the event. */
bool event_names_next(struct cursor *list, struct cursor *ret);

/* Sets everything but the name. `devices` is the directory of PMUs in sysfs. */
int event_names_parse(const char *name, const char *devices, Hotasm__EventSpec *ret, struct failure *failure);
