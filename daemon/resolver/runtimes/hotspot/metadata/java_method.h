/* Reads the name, source file and line numbers of a Java method from its Method and ConstMethod, and caches them.
 *
 * Follows oops/method.hpp, oops/constMethod.hpp and oops/constantPool.hpp; the line number table is
 * CompressedLineNumberReadStream's, in oops/method.cpp. */
#pragma once

#include "daemon/resolver/runtimes/hotspot/metadata/java_symbol.h"
#include "daemon/resolver/runtimes/hotspot/metadata/unloading.h"

/* The bytecode index (bci) at which a source line starts. */
struct line_start {
	uint16_t bci, line;
};

struct java_method {
	uint32_t method;     /* the catalog's id of the name with its signature */
	uint32_t name, file; /* catalog strings */
	uint32_t code_size;  /* of the bytecodes, in bytes */
	uint64_t bytecodes;  /* the address of the first bytecode */
	/* A hash of the file, the size and the lines, which tell the versions of a redefined method apart. */
	uint64_t source_hash;
	uint64_t epoch;   /* the Method cannot have been unloaded while the epoch of unloading equals this */
	uint64_t read_ns; /* the last poll of the JVM before the Method was read */
	uint32_t line_count;
	struct line_start lines[];
};

/* Class unloading frees a Method and lets another take its address, so an entry expires with the epoch of unloading. */
struct method_cache {
	struct vm *vm;
	struct unloading unloading;
	struct map by_address; /* struct java_method, by the address of the Method */
	/* What Methods share, which is kept only while the JVM counts its unloaded classes. */
	struct map classes;    /* struct java_class, by the address of the ConstantPool */
	struct map signatures; /* the catalog's string of the parameters, by the address of the Symbol */
	uint64_t shared_epoch; /* of unloading, in which those two hold */
	/* How many answers were read just then, or came from an entry that the epoch does not vouch for. Such an answer
	 * is right only if something still keeps the Method alive afterwards. */
	uint64_t unproven_answers;
	/* The time of the sample being resolved, at which its methods were running and therefore alive. It is 0 while
	 * naming a call's target, which need not be alive. */
	uint64_t sample_ns;
	/* While an nmethod's ScopeDescs are decoded, a time since which it has kept their Methods alive. Otherwise 0.
	 */
	uint64_t alive_since_ns;
};

/* The method whose Method is at an address, or NULL if the address holds none. It is valid until the next call. */
const struct java_method *method_cache_get(struct method_cache *cache, uint64_t address);

/* Has the next method_cache_get() read a Method again, unless the count of unloaded classes vouches for its entry. */
void method_cache_doubt(struct method_cache *cache, uint64_t address);
void method_cache_clear(struct method_cache *cache);
void method_cache_collect(struct method_cache *cache, struct marks *marks);

/* The catalog's inline frame for a bci of a method. `parent` is the frame that it is inlined into, or 0. A
 * negative bci is the method's entry: -1 (InvocationEntryBci), or one of Graal's others. */
uint32_t java_method_frame(struct vm *vm, const struct java_method *method, int32_t bci, uint32_t parent);
