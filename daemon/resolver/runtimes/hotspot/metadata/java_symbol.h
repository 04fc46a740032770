/* Reads Symbols, the JVM's interned names and signatures, and finds them in a ConstantPool.
 *
 * Follows oops/symbol.hpp and oops/constantPool.hpp. */
#pragma once

#include "daemon/resolver/runtimes/hotspot/vm.h"

/* The text of the Symbol at an address, or NULL. The caller frees it. */
char *java_symbol_read(const struct vm *vm, uint64_t address);

/* The text of the Symbol in a slot of a ConstantPool, or NULL. The caller frees it. */
char *java_pool_symbol(const struct vm *vm, uint64_t pool, uint64_t index);

/* The addresses of the Symbols in one or two slots of a ConstantPool, or 0. The caller checks the indices. Two slots
 * that lie close together take one read. */
uint64_t java_pool_slot(const struct vm *vm, uint64_t pool, uint64_t index);
void java_pool_slots(const struct vm *vm, uint64_t pool, const uint64_t indices[2], uint64_t ret[2]);

/* "(int, String[])" for "(I[Ljava/lang/String;)V", or NULL if the signature is malformed. The caller frees it. */
char *java_signature_text(const char *signature);
