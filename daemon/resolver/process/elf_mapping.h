/* Translates between addresses in a process and virtual addresses (vaddrs) in the ELF files that it maps. */
#pragma once

#include "daemon/resolver/process/process.h"

/* The vaddr in the mapping's ELF file of an address in the process. Returns -ENOENT if the address is not ELF code. */
int elf_mapping_vaddr(const struct process *process, const struct mapping *mapping, uint64_t address, uint64_t *ret);

/* Finds a mapped ELF file by its base name, or returns NULL. *ret_bias is its load bias: address minus vaddr. */
const struct elf_file *elf_mapping_find_library(const struct process *process, const char *name, uint64_t *ret_bias);
