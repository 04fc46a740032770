/* The runtime for CPython; python.c says how it works. */
#pragma once

#include "daemon/resolver/runtimes/runtime.h"

extern const struct runtime python_runtime;
