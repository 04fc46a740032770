/* Finds the debug information that was split off an ELF file, in the places that GDB's manual lists under "Separate
 * Debug Files". A candidate is accepted only if its build id matches or, for a file without one, its CRC. */
#pragma once

#include "elf/dwarf_fault.h"
#include "elf/elf_file.h"

/* Where and how to look. The paths come from untrusted files, so the caller decides how they are opened. */
struct debug_search {
	const char *path; /* of the ELF file; relative links start from its directory */
	int root_fds[2];  /* each path is tried under these directories in turn; -1 for none */
	/* Returns a descriptor for reading a regular file, or a negative errno. */
	int (*open)(int root_fd, const char *path);
};

#define DEBUG_PLACE_COUNT 3

/* The path, for the caller to free, that a relative name has in one of the usual places: the ELF file's directory
 * (place 0), .debug/ in it, and its twin under /usr/lib/debug. An absolute name stays as it is. */
char *debug_file_place(const struct debug_search *search, size_t place, const char *name);

/* These return a file for the caller to free, or NULL. */

/* Finds a file's debug file by its build id, and then by its .gnu_debuglink section. */
struct elf_file *debug_file_find(const struct elf_file *file, const struct debug_search *search);

/* Finds the supplementary file that .gnu_debugaltlink or DWARF 5's .debug_sup names. The dwz tool moves there the DWARF
 * that several debug files have in common. *ret_fault tells why one that is named was not found; its path points into
 * `file`. */
struct elf_file *debug_file_find_supplement(const struct elf_file *file, const struct debug_search *search,
					    struct dwarf_fault *ret_fault);
