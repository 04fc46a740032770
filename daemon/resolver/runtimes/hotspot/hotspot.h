/* The runtime for code in a HotSpot JVM's code cache. hotspot.c explains how it works. */
#pragma once

#include "daemon/resolver/runtimes/runtime.h"

extern const struct runtime hotspot_runtime;
