/* Says why code has no name. Each function returns a caveat, which gives advice only if that would help the process. */
#pragma once

#include "daemon/resolver/runtimes/jit/jit_files.h"

/* Keeps what compilers_advise() said of a process, since that searches its files. All zeroes is an empty one. */
struct nameless_reason {
	char *advice;
	bool was_listing;
};

/* For JIT code that no entry covers. */
uint32_t nameless_reason_of_unlisted(struct nameless_reason *reason, struct process *process,
				     const struct jit_files *files);

/* For JIT code whose bytes are not those of the entry that covers it. */
uint32_t nameless_reason_of_replacement(struct process *process, const struct jit_table *table);

/* For code in a mapped file that could not be read as ELF. */
uint32_t nameless_reason_of_file(struct catalog *catalog, const char *path, int error);

/* Also call this when the process maps another file, which may be a compiler. */
void nameless_reason_clear(struct nameless_reason *reason);
