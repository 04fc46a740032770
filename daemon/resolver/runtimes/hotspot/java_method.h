/* A Java method's names and lines. */
#pragma once

#include "daemon/resolver/runtimes/hotspot/vm.h"

struct line_start {
	uint16_t bytecode, line;
};

struct java_method {
	uint32_t method, name, file; /* in the catalog */
	uint64_t bytecodes;          /* their address */
	uint32_t bytecode_count;
	VEC(struct line_start) lines;
	uint64_t collections; /* the JVM's count, when this was read */
	uint64_t read_ns;
};

/* The method at an address, which need not hold one; NULL then. It is valid until the next call. */
const struct java_method *java_method_get(struct vm *vm, uint64_t address);

/* Makes the next java_method_get() read it anew. */
void java_method_forget(struct vm *vm, uint64_t address);
void java_method_free(struct java_method *method);

/* The frame for a bytecode index, inlined in `parent`. */
uint32_t java_method_frame(struct vm *vm, const struct java_method *method, uint32_t bytecode, uint32_t parent);

/* The text of a Symbol, or of the one in a slot of a constant pool; or NULL. The caller frees it. */
char *java_symbol_read(const struct vm *vm, uint64_t address);
char *java_pool_symbol(const struct vm *vm, uint64_t pool, uint64_t index);

/* "(int, String[])" for "(I[Ljava/lang/String;)V", or NULL if it is malformed. The caller frees it. */
char *java_signature_text(const char *signature);
