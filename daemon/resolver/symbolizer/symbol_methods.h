/* Chooses the method of each sampled symbol of a symbol file. Static functions of one name get their source files for
 * signatures, so that a report keeps them apart, as it does when the resolver has the symbols. */
#pragma once

#include "daemon/resolver/profile/catalog.h"
#include "elf/symbols.h"

struct symbol_methods {
	struct catalog *catalog;
	const struct elf_file *file;
	struct map plain;  /* the method without a signature, by symbol */
	struct map first;  /* the first symbol that had such a method */
	struct map shared; /* true for such a method if several functions have it */
	struct map owners; /* 1 + the index of the source file, by a method with a signature */
};

/* Add every sampled symbol before getting any method. NULL is ignored. */
void symbol_methods_add(struct symbol_methods *methods, const struct symbol *symbol);
uint32_t symbol_methods_get(struct symbol_methods *methods, const struct symbol *symbol);
void symbol_methods_clear(struct symbol_methods *methods);
