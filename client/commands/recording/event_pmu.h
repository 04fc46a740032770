/* Looks up the events that only some CPUs have: in sysfs, whose files the kernel describes in
 * Documentation/ABI/testing/sysfs-bus-event_source-devices-{format,events}, and in libpfm4. Terms that set config2
 * or later are not supported. */
#pragma once

#include "common/log.h"
#include "common/suggest.h"
#include "proto/control.pb-c.h"

/* Parses an event such as "cpu/event=0x3c,umask=1/", by the PMU's format files under `devices`. */
int event_pmu_parse_terms(const char *name, const char *devices, Hotasm__EventSpec *ret, struct failure *failure);

/* Looks a name up among the core PMU's events in sysfs, and then in libpfm4. If neither has it, libpfm4's names are
 * offered to `suggestion`. */
bool event_pmu_find(const char *name, const char *devices, struct suggestion *suggestion, Hotasm__EventSpec *ret);
