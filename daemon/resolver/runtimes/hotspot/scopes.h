/* Decodes an nmethod's debug information, which maps machine code to the Java methods and bytecodes behind it.
 *
 * A PcDesc ties a code offset to a ScopeDesc. A ScopeDesc holds a Method, a bytecode index (bci), and the offset of the
 * ScopeDesc of the caller that it was inlined into. Follows code/pcDesc.hpp, code/scopeDesc.cpp and
 * code/debugInfoRec.cpp. The local variables and monitors that a ScopeDesc also describes are not read. */
#pragma once

#include "daemon/resolver/runtimes/hotspot/metadata/java_method.h"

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

/* A ScopeDesc: one method of a chain of inlined ones. */
struct scope {
	uint64_t method; /* the address of the Method */
	int32_t bci;     /* negative at the method's entry, which is no bytecode; the frame then has bci 0 */
	uint32_t frame;  /* the catalog's inline frame */
	uint32_t caller; /* the index of the scope that this one is inlined into, or 0 */
};

/* A PcDesc. One of a call is at the return address. One of a safepoint poll or an implicit exception is at the
 * instruction itself. Any other describes the instructions that end at its offset. */
struct scope_record {
	uint32_t pc_offset;
	uint32_t flags; /* PcDesc::_flags, whose bits are the constants PcDesc::PCDESC_* */
	uint32_t scope; /* the index of the innermost scope, or 0 if there is none or its chain is malformed */
};

/* All the debug information of an nmethod, decoded. To walk a chain outwards:
 *
 *   for (uint32_t i = record->scope; i; i = table->scopes.items[i].caller) */
struct scope_table {
	VEC(struct scope_record) records; /* by offset */
	VEC(struct scope) scopes;         /* callers before callees; index 0 is unused */
};

struct scopes;

/* Copies the debug information of an nmethod that was compiled from the Method at `method`, out of `copy` as far as
 * that holds it. Never returns NULL: if it is unreadable or malformed, the result has no PcDescs. */
struct scopes *scopes_read(const struct vm *vm, const struct scope_spans *spans, uint64_t method, struct vm_copy copy);
void scopes_free(struct scopes *scopes);

/* Drops all PcDescs, for when the nmethod turns out to have been freed while it was being read. */
void scopes_invalidate(struct scopes *scopes);

/* The ScopeDescs take most of the memory, and only frames need them. Once they are dropped, every frame is 0. */
void scopes_drop_scope_descs(struct scopes *scopes);
bool scopes_lack_scope_descs(const struct scopes *scopes);
size_t scopes_droppable_bytes(const struct scopes *scopes);

/* The catalog's innermost inline frame for the instruction at a code offset, or 0. If methods->unproven_answers grows
 * meanwhile, the caller must check that the nmethod, which keeps its Methods alive, still exists. */
uint32_t scopes_frame_at(const struct scopes *scopes, struct method_cache *methods, uint64_t offset);

/* Whether a PcDesc has exactly this code offset, as one does after a call and at a safepoint. */
bool scopes_has_pc_desc(const struct scopes *scopes, uint64_t offset);

/* How many PcDescs have a ScopeDesc. */
size_t scopes_count(const struct scopes *scopes);

/* Gives `code` a line table from all PcDescs. */
void scopes_add_lines(const struct scopes *scopes, struct method_cache *methods, struct code *code);

/* Decodes all PcDescs and ScopeDescs. Never returns NULL. */
struct scope_table *scope_table_new(const struct scopes *scopes, struct method_cache *methods);
void scope_table_free(struct scope_table *table);

/* The record with exactly this code offset, or NULL. */
const struct scope_record *scope_table_find(const struct scope_table *table, uint64_t offset);

/* The first record past a code offset, which describes the instruction there unless that has its own; or NULL. */
const struct scope_record *scope_table_after(const struct scope_table *table, uint64_t offset);
