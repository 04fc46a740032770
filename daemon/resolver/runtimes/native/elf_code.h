#pragma once

#include "daemon/resolver/sources.h"

/* The address in the mapping's ELF file of what a process has at an address. -ENOENT if that is not ELF code. */
int elf_code_vaddr(const struct process *process, const struct mapping *mapping, uint64_t address, uint64_t *ret);

/* Reads the lines of one piece of code that is waiting for them. Returns false if none is. */
bool elf_code_read_lines(struct workspace *workspace);

/* A mapped file by its base name, and by how much its addresses in the process are above its own; or NULL. */
const struct elf_file *elf_code_find_library(const struct process *process, const char *name, uint64_t *ret_bias);
