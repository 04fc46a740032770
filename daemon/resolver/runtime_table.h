/* The list of runtimes. No other file outside a runtime's own folder names one. */
#pragma once

#include "daemon/resolver/runtimes/runtime.h"

/* In the order in which they are asked, and ended by NULL. */
extern const struct runtime *const runtime_table[];
