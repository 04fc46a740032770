/* Decodes an nmethod's debug information, which maps machine code to the Java methods and bytecodes behind it.
 *
 * A PcDesc ties a code offset to a ScopeDesc. A ScopeDesc holds a Method, a bytecode index (bci), and the offset of the
 * ScopeDesc of the caller that it was inlined into. Follows code/pcDesc.hpp, code/scopeDesc.cpp and
 * code/debugInfoRec.cpp. The local variables and monitors that a ScopeDesc also describes are not read. */
#pragma once

#include "daemon/resolver/runtimes/hotspot/java_method.h"

/* A range of bytes in the JVM's memory. */
struct span {
	uint64_t begin, end;
};

/* Where one nmethod keeps its debug information. */
struct scope_spans {
	struct span scopes_pcs;  /* the PcDescs, sorted by code offset */
	struct span scopes_data; /* the ScopeDescs, as UNSIGNED5 numbers */
	struct span metadata;    /* the Method pointers that ScopeDescs refer to by index */
};

struct scopes;

/* Copies the debug information of an nmethod that was compiled from the Method at `method`. Never returns NULL: if it
 * is unreadable or malformed, the result has no PcDescs. */
struct scopes *scopes_read(const struct vm *vm, const struct scope_spans *spans, uint64_t method);
void scopes_free(struct scopes *scopes);

/* Drops all PcDescs, for when the nmethod turns out to have been freed while it was being read. */
void scopes_invalidate(struct scopes *scopes);

/* The catalog's innermost inline frame for the instruction at a code offset, or 0. *ret_is_new tells whether that took
 * Methods from the JVM, in which case the caller must check that the nmethod, which keeps them alive, still exists. */
uint32_t scopes_frame_at(struct scopes *scopes, struct method_cache *methods, uint64_t offset, bool *ret_is_new);

/* Whether a PcDesc has exactly this code offset, as one does after a call and at a safepoint. */
bool scopes_has_pc_desc(const struct scopes *scopes, uint64_t offset);

/* Gives `code` a line table from all PcDescs. That table replaces scopes_frame_at(), which returns 0 from then on,
 * because the ScopeDescs are freed to save memory. */
void scopes_add_lines(struct scopes *scopes, struct method_cache *methods, struct code *code);
