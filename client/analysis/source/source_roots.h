/* The directories from which source text may be read. A profile can name any file, and the report may be sent back to
 * whoever made the profile, so a file's text is shown only if its real path lies under a directory that the reader
 * chose. Hidden files and directories below a root, such as .ssh and .env, do not count as under it. */
#pragma once

#include "client/analysis/view.h"

/* Above the largest amalgamated or generated files that compilers are given. */
#define MAX_SOURCE_BYTES (64 * MIB)

/* With no directories given, the root is the current directory. */
struct source_roots *source_roots_new(const word_vec *directories);
void source_roots_free(struct source_roots *roots);

/* A root's real path, with a slash at its end; NULL past the last. */
const char *source_roots_path(const struct source_roots *roots, size_t index);

/* The length of the longest root that a real path is under, or 0. */
size_t source_roots_prefix(const struct source_roots *roots, const char *real_path);

/* Opens a regular file for reading. A relative path is tried in each root. Returns the descriptor, -EXDEV if the file
 * exists but is under no root, or -ENOENT if there is no such file that can be read. */
int source_roots_open(const struct source_roots *roots, const char *path);

/* The real path of the file that source_roots_open() opens. The caller frees it. */
int source_roots_find(const struct source_roots *roots, const char *path, char **ret_real_path);

/* Reads that file as io_read_all() does. ret_written_unix_ns may be NULL. */
int source_roots_read(const struct source_roots *roots, const char *path, byte_vec *ret, uint64_t *ret_written_unix_ns);
