/* Finds an ELF file inside another file, such as a library that is stored uncompressed in a zip archive or appended to
 * a program. To be mapped from there, it must start at a page boundary. */
#pragma once

#include <stdint.h>

/* The offset at which the ELF file starts whose code is mapped from the page at `offset` of fd. It is 0 for an ordinary
 * file, and also if there is no such ELF file. */
uint64_t embedded_elf_find(int fd, uint64_t offset);
