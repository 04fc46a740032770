/* A window is a piece of code that was cut at an arbitrary address, because its function is too large to copy whole or
 * has no known bounds. */
#pragma once

#include "common/bounds.h"
#include "daemon/resolver/profile/catalog.h"
#include "isa/isa.h"

/* How many bytes to copy for a piece of code. A window's last instruction may run past its end, so it gets a few more.
 */
static inline size_t code_bytes_to_copy(const struct code *code)
{
	bool is_window = code->layout == HOTASM__CODE__LAYOUT__FRAGMENT || code->size == CODE_WINDOW_BYTES;
	return code->size + (is_window ? MAX_INSTRUCTION_BYTES : 0U);
}
