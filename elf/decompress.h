/* Unpacks the compressed parts of an ELF file: MiniDebugInfo (xz), sections flagged SHF_COMPRESSED (zlib or Zstandard)
 * and the older .zdebug_* sections (zlib). The caller frees each result. */
#pragma once

#include "elf/elf_file.h"

/* The MiniDebugInfo in .gnu_debugdata: a small ELF file with the symbols that stripping removed, as Fedora ships it.
 * NULL if there is none, or if it is damaged or too large. */
struct elf_file *decompress_mini_debug_info(const struct elf_file *file);

struct packed_section {
	struct cursor bytes;
	uint64_t size;        /* when decompressed */
	uint32_t compression; /* an ELFCOMPRESS_* value, or 0 for none */
};

/* Finds a .debug_* section, compressed or not. Its bytes are empty if there is none. */
struct packed_section decompress_find_section(const struct elf_file *file, const char *name);

/* The `size` bytes of a compressed section, or NULL if it is damaged. libelf could decompress it too, but more slowly,
 * and before elfutils 0.189 it does not know Zstandard. */
void *decompress_section(const struct packed_section *section);
