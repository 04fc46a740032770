/* Finds Go's table of functions in an ELF file, together with the runtime's moduledata, which points to it. Only the
 * moduledata says where Go's text and inline trees start. The table's own textStart is 0 in many files, and the start
 * of .text is C code when the system's linker was used. Neither symbols nor section headers are needed. */
#pragma once

#include "elf/elf_file.h"

/* The first word of the table, named after the first release with that format. */
#define PCLNTAB_GO_1_2 0xfffffffb
#define PCLNTAB_GO_1_16 0xfffffffa
#define PCLNTAB_GO_1_18 0xfffffff0
#define PCLNTAB_GO_1_20 0xfffffff1

struct go_module {
	const struct elf_file *file;
	uint64_t vaddr; /* of the moduledata; 0 for the format of Go 1.2, which needs none */
	uint32_t magic;
	uint64_t function_count;
	/* The parts of the table: funcnametab, cutab, filetab, pctab and pclntable. */
	struct cursor names, units, files, values, functions;
	struct cursor records;     /* what the offsets of _func records count from */
	struct cursor relocations; /* the file's Elf64_Rela entries */
};

/* Returns 0 or -ENOENT. */
int go_module_find(const struct elf_file *file, struct go_module *ret);

/* The pointer-sized word of the moduledata with this index, or 0 if there is none. */
uint64_t go_module_word(const struct go_module *module, size_t index);

/* Reads a pointer-sized word. */
int go_module_read_word(const struct go_module *module, struct cursor *input, uint64_t *ret);
