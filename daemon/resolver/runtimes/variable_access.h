/* Decides which global or thread-local variable a memory operand lies in, given what the registers hold.
 *
 * Compilers fold offsets into an array's address: a[i - 1] may be based just before `a`, and a loop may count up to 0
 * from just past it. The symbol at such a base is a neighbour's. So an array is named only where the base, or the first
 * element that is touched, leaves no doubt. */
#pragma once

#include "daemon/resolver/runtimes/code_steps.h"

struct variable_access {
	const struct symbol *symbol; /* or NULL. For what lies behind a slot of the GOT, it is that slot's */
	bool is_exact;               /* the operand always has the same address, `offset` bytes into the symbol */
	uint64_t offset;
	uint64_t address;    /* 0 unless it is exact and in this file */
	bool completes_page; /* the operand adds the rest of the address to its page */
};

struct variable_access variable_access_find(const struct program_data *data, const struct operand *operand,
					    const struct register_values *registers);

/* "name", "name+0x10", or "name[]" for some element. The access must have a symbol. The caller frees the text. */
char *variable_access_text(const struct variable_access *access);
