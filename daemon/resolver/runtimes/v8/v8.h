/* The runtime for V8, the JavaScript engine of Node. v8.c has the overview. */
#pragma once

#include "daemon/resolver/runtimes/runtime.h"

extern const struct runtime v8_runtime;
