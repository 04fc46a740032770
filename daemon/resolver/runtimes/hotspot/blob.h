/* Reads one CodeBlob: an allocation in the code cache. A blob is an nmethod (a compiled Java method or a JNI wrapper),
 * a runtime stub, or a container of many small stubs, such as the interpreter.
 *
 * Follows memory/heap.cpp, code/codeBlob.hpp and code/nmethod.hpp. */
#pragma once

#include "daemon/resolver/runtimes/hotspot/scopes.h"
#include "daemon/resolver/runtimes/hotspot/segment_map.h"

/* The places in an nmethod's code that its header points to, and that -XX:+PrintAssembly labels. */
enum landmark {
	LANDMARK_ENTRY,          /* checks the receiver's class for an inline cache */
	LANDMARK_VERIFIED_ENTRY, /* past that check, where the prologue starts */
	LANDMARK_OSR_ENTRY,      /* where on-stack replacement enters a running loop */
	LANDMARK_STUB_CODE,
	LANDMARK_EXCEPTION_HANDLER,
	LANDMARK_DEOPT_HANDLER,
	LANDMARK_DEOPT_MH_HANDLER, /* for method-handle call sites */
	LANDMARK_COUNT
};

/* HotSpot's CompilerType. */
enum compiler {
	COMPILER_UNKNOWN, /* or none, for a native wrapper */
	COMPILER_C1,
	COMPILER_C2,
	COMPILER_JVMCI,
};

/* What every sample needs comes first, so that it takes few cache lines. */
struct blob {
	uint64_t address, end, code_begin, code_end;
	uint32_t frame_bytes; /* including the return address; 0 if the blob declares no frame */
	uint32_t name;        /* a catalog string: an nmethod's Java method, or else CodeBlob::_name */

	/* The code cache's evidence of when the blob was at this address. */
	uint64_t valid_after_ns; /* earlier samples may belong to a previous blob at this address */
	uint64_t confirmed_ns;   /* when its header last read back unchanged */
	uint64_t ran_ns;         /* its latest sample */
	uint64_t read_ns;        /* the last poll of the JVM when it was cached, at which it existed */

	/* The rest of this group is set only for an nmethod. */
	bool is_nmethod;
	bool is_expanded;           /* `code` has its whole line table */
	int32_t osr_bci;            /* -1 unless it was compiled for on-stack replacement */
	uint32_t method;            /* the catalog's id */
	uint32_t samples;           /* how many had their pc in this nmethod */
	uint32_t explained_samples; /* `samples` when it was last explained, or 0 */
	enum compiler compiler;
	struct code *code;                  /* its entry in the catalog, or NULL until it is on a sampled stack */
	uint64_t samples_before;            /* how many samples the whole code cache had before this nmethod's first */
	uint64_t samples_before_round;      /* likewise, before the latest round of its samples; see promotion.c */
	struct scopes *scopes;              /* NULL in one that is only a branch's target */
	struct map call_sites;              /* its locations as a caller, each plus 1, by code offset */
	uint32_t compile_id;                /* addresses are reused, so this is part of its identity */
	uint32_t comp_level;                /* 0 for a native wrapper, 1 to 3 for C1, 4 for C2 or JVMCI */
	uint64_t landmarks[LANDMARK_COUNT]; /* addresses; 0 for those that the nmethod lacks */
	struct scope_table *scope_table;    /* kept only while the nmethod is being explained */

	byte_vec header;         /* a copy of the CodeBlob or nmethod structure */
	struct map unwind_facts; /* what the unwinder has learned by decoding instructions, by address */
};

/* What reading one blob leaves for the next. Starts out zeroed, except for `methods`, which is borrowed. */
struct blob_reader {
	struct method_cache *methods;
	struct segment_maps segment_maps;
	uint64_t nmethod_name; /* the address of the text "nmethod" that CodeBlob::_name points to, once known */
	byte_vec buffer;       /* holds vm->last_nmethod */
};

void blob_reader_clear(struct blob_reader *reader);

/* These read the blob whose code contains an address now, or return NULL. The caller frees it. blob_read() takes an
 * nmethod's header, code and debug information in one read where they lie together. blob_read_header() gives only the
 * blob's name and bounds. */
struct blob *blob_read(struct blob_reader *reader, uint64_t address);
struct blob *blob_read_header(struct blob_reader *reader, uint64_t address);
void blob_free(struct blob *blob);
DEFINE_CLEANUP(struct blob *, blob_free)

/* Whether the blob is still allocated, with the same identity. Call it after reading something that the blob owns, to
 * prove that the JVM did not free it meanwhile. */
bool blob_is_intact(const struct vm *vm, const struct blob *blob);

/* The catalog's innermost inline frame for the instruction at an offset in an nmethod's code, or 0. */
uint32_t blob_frame_at(struct blob *blob, struct method_cache *methods, uint64_t offset);

/* Whether an nmethod has a PcDesc for exactly this code offset, as it has after a call and at a safepoint. */
bool blob_has_pc_desc(const struct vm *vm, struct blob *blob, uint64_t offset);

/* Whether an nmethod has PcDescs between its safepoints too, which make the lines of its samples exact. */
bool blob_has_exact_lines(struct vm *vm, struct blob *blob);

/* Copies the instructions of `code`, which lies in the blob, and marks it as sampled. Returns false if they are gone.
 * An earlier copy then stays, and without one the code gets a caveat. */
bool blob_copy_code(const struct vm *vm, const struct blob *blob, struct code *code);

/* Gives `code` the whole line table of an nmethod, or returns false if that was freed. The table replaces
 * blob_frame_at(). */
bool blob_add_lines(struct blob *blob, struct method_cache *methods, struct code *code);

/* The PcDescs and ScopeDescs of an nmethod. Never returns NULL. The first call reads them from the JVM, so the caller
 * must check blob_is_intact() afterwards. They are kept until blob_drop_scope_table(). */
const struct scope_table *blob_scope_table(struct blob *blob, struct method_cache *methods);
void blob_drop_scope_table(struct blob *blob);

/* Where an nmethod keeps its PcDescs, ScopeDescs and metadata. */
struct scope_spans blob_scope_spans(const struct vm *vm, const struct blob *blob);

/* Whether this is the blob that holds the template interpreter's codelets. */
static inline bool blob_is_interpreter(const struct vm *vm, const struct blob *blob)
{
	return !blob->is_nmethod && streq(catalog_text(vm->catalog, blob->name), "Interpreter");
}

/* A field of the blob's header, as it was when the blob was read. */
static inline uint64_t blob_field(const struct blob *blob, struct vm_field field)
{
	return vm_field_get(field, cursor_of(blob->header.items, blob->header.count));
}
