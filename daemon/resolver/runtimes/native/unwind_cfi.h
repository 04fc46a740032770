/* Frames that .eh_frame or .debug_frame describes. */
#pragma once

#include "daemon/resolver/runtimes/unwind.h"

enum unwind_step unwind_by_cfi(struct unwind *unwind, const struct mapping *mapping);
