/* JIT code that an entry of a perf map or a jitdump names. Each sampled entry gets a code in the catalog, with a copy
 * of its bytes. */
#pragma once

#include "daemon/resolver/runtimes/jit/jit_files.h"

#define JIT_ORIGIN "jit"

struct named_code {
	struct live_code live;       /* first, so that live_code_free() frees the whole struct */
	uint32_t name, file_changes; /* the entry's name, and table->changes when that was last read */
};

/* Those of one process. All zeroes is an empty set. */
struct named_codes {
	struct map by_entry;            /* by key_of() and the start of the extent */
	VEC(struct jit_table *) tables; /* a reference to each table that a key refers to */
};

/* Finds or makes the code for an address in an entry. If the file no longer holds that entry, because it was rewritten,
 * this restarts its table and returns NULL. */
struct named_code *named_code_find(struct named_codes *codes, struct process *process, struct jit_entry entry,
				   uint64_t address);

/* Copies the code's bytes from the process, at its first sample. */
void named_code_copy(struct named_code *named, const struct jit_files *files, struct process *process,
		     struct jit_entry entry, uint64_t address);

void named_codes_collect(struct named_codes *codes, struct marks *marks);
void named_codes_clear(struct named_codes *codes);

/* The addresses that make up one code: the whole entry, or the window around `address` if the entry is very large. */
struct range jit_entry_extent(struct jit_entry entry, uint64_t address);

/* The ISA of a process's JIT code. A perf map does not tell, so a process that maps nothing above 4 GiB counts as
 * 32-bit. */
const struct isa *jit_process_isa(const struct process *process);

/* The placeholder for a sample that could belong to either of two pieces of code at its address. */
uint32_t jit_in_doubt(struct resolver_context *context);
