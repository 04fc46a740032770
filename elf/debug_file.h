/* Finds the debug information that was split off an ELF file. Each result is checked against the file, or is NULL; the
 * caller frees it. Paths are looked up under the target's root and then under the daemon's. */
#pragma once

#include "elf/elf_file.h"

/* By build id, and then by .gnu_debuglink. */
struct elf_file *debug_file_find(const struct elf_file *file, const char *path, int root_fd);

/* The part that dwz moved to a file shared among several. */
struct elf_file *debug_file_find_shared(const struct elf_file *debug, const char *path, int root_fd);

/* The symbols that .gnu_debugdata holds. */
struct elf_file *debug_file_unpack_mini(const struct elf_file *file);

/* A file with only the sections that lines and frames are read from, decompressed; NULL if none of them is compressed.
 * libdw would inflate every section, more slowly, and older ones know nothing of Zstandard. */
struct elf_file *debug_file_decompress(const struct elf_file *debug, size_t max_bytes);
