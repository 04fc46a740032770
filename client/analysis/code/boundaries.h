/* Finds where the instructions of a code begin, by recursive-descent disassembly from the addresses that are known to
 * be instructions. A linear sweep would print false instructions after data that is embedded in code, so bytes that
 * cannot be shown to be instructions are left as data. */
#pragma once

#include "client/analysis/summary.h"

/* For each offset, the length of the instruction that begins there, or 0. The caller frees it. `addresses` are the
 * code's sampled addresses, each of which is the start of an instruction for certain. */
uint8_t *boundaries_find(const struct profile_code *code, const struct sampled_address *addresses,
			 size_t address_count);
