/* Names the small pieces of code that share a blob: the interpreter's codelets (one for each bytecode, kind of method
 * entry and so on), the stub routines (arraycopy, math and other intrinsics), and the vtable and itable stubs that
 * dispatch megamorphic calls. All are called stubs here; in HotSpot, too, an InterpreterCodelet is a Stub.
 *
 * Follows interpreter/interpreter.hpp, code/stubs.hpp, runtime/stubCodeGenerator.hpp and code/vtableStubs.hpp. Only the
 * codelets are in vmStructs. The other lists are found through .symtab, so with a stripped libjvm.so their code has
 * only the name of its blob. */
#pragma once

#include "daemon/resolver/runtimes/hotspot/vm.h"

struct stub {
	uint64_t start, end;
	uint32_t name;     /* a catalog string */
	struct code *code; /* its entry in the catalog, or NULL until it is on a sampled stack */
};

typedef VEC(struct stub) stub_vec;

struct stubs {
	struct vm *vm;
	stub_vec sorted;      /* by address */
	uint64_t read_ns;     /* when the JVM's lists were last read, or 0 */
	unsigned early_reads; /* how many reads found that the JVM had not finished generating its interpreter */
	bool has_codelets;
	struct map frame_rules; /* owns the rules that stacks/frame_rules.h has inferred */
};

/* Reads the JVM's lists of stubs, unless they have been read since the JVM generated its interpreter. */
void stubs_load(struct stubs *stubs);

/* The stub at an address, or NULL. The JVM keeps adding stubs, so a miss reads its lists again if the sample at time_ns
 * is well after the last read. The stub is valid until the next call. */
struct stub *stubs_find(struct stubs *stubs, uint64_t address, uint64_t time_ns);

/* The stub at an address among those already read, or NULL. This reads nothing from the JVM. */
const struct stub *stubs_peek(const struct stubs *stubs, uint64_t address);

void stubs_collect(struct stubs *stubs, struct marks *marks);
void stubs_clear(struct stubs *stubs);
