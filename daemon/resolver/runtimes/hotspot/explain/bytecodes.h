/* Gives each of an nmethod's inline frames its bytecode and operand, such as "getfield size" or "new java.util.Date".
 *
 * Linking a class rewrites its methods: an index into the constant pool becomes one into the pool's cache, and the
 * interpreter later swaps in faster bytecodes of its own. Both are undone here. Follows interpreter/rewriter.cpp and
 * interpreter/bytecodes.cpp. */
#pragma once

#include "daemon/resolver/runtimes/hotspot/explain/hot_nmethod.h"

void bytecodes_explain(struct hot_nmethod *nmethod);
void bytecodes_collect(struct vm *vm, const struct marks *marks);
