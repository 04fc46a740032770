/* The files that --symbols names, and the ELF files below the directories that it names, by their build ids. */
#pragma once

#include "client/analysis/view.h"
#include "client/commands/symbols/symbolizer_process.h"

struct symbol_file {
	char *path;
	struct symbol_file_identity identity;
	bool is_named;   /* on the command line, and not found in a directory */
	bool is_matched; /* a profile has its build id */
};

typedef VEC(struct symbol_file) symbol_file_vec;

/* Those with DWARF come first. Warns about each named file that can be of no use. */
void symbol_files_find(const word_vec *paths, struct symbolizer_process *symbolizer, symbol_file_vec *files);
void symbol_files_clear(symbol_file_vec *files);

/* Returns a descriptor, or a negative errno. */
int symbol_files_open(const char *path);
