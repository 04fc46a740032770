/* Unpacks the compressed parts of an ELF file: MiniDebugInfo (xz), sections flagged SHF_COMPRESSED (zlib or Zstandard)
 * and the older .zdebug_* sections (zlib). Each result is an ELF file in memory, which the caller frees. */
#pragma once

#include "elf/elf_file.h"

/* The MiniDebugInfo in .gnu_debugdata: a small ELF file with the symbols that stripping removed, as Fedora ships it.
 * NULL if there is none, or if it is damaged or too large. */
struct elf_file *decompress_mini_debug_info(const struct elf_file *file);

/* A copy of just the DWARF sections that lines and frames are read from. NULL if none of them is compressed, one is
 * damaged, or they exceed max_bytes. libdw could decompress the file itself, but it inflates every section, more slowly
 * and without a limit, and before elfutils 0.189 it does not know Zstandard. */
struct elf_file *decompress_dwarf(const struct elf_file *debug, size_t max_bytes);
