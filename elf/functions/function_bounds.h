/* Decides which function an address belongs to, from the best evidence that there is: a symbol's size, then an entry of
 * the unwind table, then the code itself (function_starts.c). A symbol without a size, as assembly often has, names the
 * code up to the next start that any of these shows. */
#pragma once

#include "elf/functions/function_starts.h"
#include "elf/symbols.h"

enum bounds_effort {
	BOUNDS_ALWAYS,
	BOUNDS_IF_CHEAP /* for branch targets, which lie all over a large file: the result may be a single byte */
};

struct function_bounds {
	uint64_t start, end;
	bool has_entry;              /* `start` is known to be the function's first instruction */
	const struct symbol *symbol; /* or NULL */
};

/* The result always holds vaddr. Data that has no symbol is not examined, and has no entry. */
struct function_bounds function_bounds_find(const struct elf_file *file, const struct symbols *symbols,
					    struct function_starts *cache, uint64_t vaddr, enum bounds_effort effort);
