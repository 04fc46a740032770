/* Events that only some CPUs have. */
#pragma once

#include "common/log.h"
#include "common/suggest.h"
#include "proto/control.pb-c.h"

/* Parses "cpu/event=0x3c,umask=1/" by the formats under `devices`. */
int event_pmu_parse_terms(const char *name, const char *devices, Hotasm__EventSpec *ret, struct failure *failure);

/* Looks among the kernel's names and libpfm4's, and offers the latter as suggestions. */
bool event_pmu_find(const char *name, const char *devices, struct suggestion *suggestion, Hotasm__EventSpec *ret);
