/* Reads the name, source file and line numbers of a Java method from its Method and ConstMethod, and caches them.
 *
 * Follows oops/method.hpp, oops/constMethod.hpp, oops/constantPool.hpp and oops/symbol.hpp; the line number table is
 * CompressedLineNumberReadStream's, in oops/method.cpp. */
#pragma once

#include "daemon/resolver/runtimes/hotspot/vm.h"

/* The bytecode index (bci) at which a source line starts. */
struct line_start {
	uint16_t bci, line;
};

struct java_method {
	uint32_t method;     /* the catalog's id of the name with its signature */
	uint32_t name, file; /* catalog strings */
	uint64_t bytecodes;  /* the address of the first bytecode */
	uint32_t code_size;  /* of the bytecodes, in bytes */
	VEC(struct line_start) lines;
	uint64_t source_hash; /* of the file, the size and the lines, which tell the versions of a redefined method
				 apart */
	uint64_t collections; /* the Method cannot have been unloaded while vm->collections equals this */
	uint64_t read_ns;     /* the last poll of the JVM before the Method was read */
};

/* Class unloading frees a Method and lets another take its address, so an entry expires at the next collection. */
struct method_cache {
	struct vm *vm;
	struct map by_address; /* struct java_method, by the address of the Method */
	/* The time of the sample being resolved, at which its methods were running and therefore alive. It is 0 while
	 * naming a call's target, which need not be alive. */
	uint64_t sample_ns;
	/* While an nmethod's ScopeDescs are decoded, a time since which it has kept their Methods alive. Otherwise 0.
	 */
	uint64_t alive_since_ns;
};

/* The method whose Method is at an address, or NULL if the address holds none. It is valid until the next call. */
const struct java_method *method_cache_get(struct method_cache *cache, uint64_t address);

/* Drops an entry, so that the next method_cache_get() reads the Method again. */
void method_cache_remove(struct method_cache *cache, uint64_t address);
void method_cache_clear(struct method_cache *cache);

/* The catalog's inline frame for a bci of a method. `parent` is the frame that it is inlined into, or 0. A
 * negative bci is the method's entry: -1 (InvocationEntryBci), or one of Graal's others. */
uint32_t java_method_frame(struct vm *vm, const struct java_method *method, int32_t bci, uint32_t parent);

/* The text of the Symbol at an address, or NULL. The caller frees it. */
char *java_symbol_read(const struct vm *vm, uint64_t address);

/* The text of the Symbol in a slot of a ConstantPool, or NULL. The caller frees it. */
char *java_pool_symbol(const struct vm *vm, uint64_t pool, uint64_t index);

/* "(int, String[])" for "(I[Ljava/lang/String;)V", or NULL if the signature is malformed. The caller frees it. */
char *java_signature_text(const char *signature);
