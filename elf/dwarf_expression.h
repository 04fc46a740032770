#pragma once

#include <elfutils/libdw.h>

#include "daemon/resolver/runtimes/unwind.h"

/* Evaluates the operations that compilers, linkers and libc put in unwind rules; any other is -EOPNOTSUPP. `top` is
 * the frame's canonical address. *ret_is_value is false if the result is the address of the value. */
int dwarf_expression_evaluate(const struct unwind *unwind, const Dwarf_Op *operations, size_t count, uint64_t top,
			      uint64_t *ret, bool *ret_is_value);
