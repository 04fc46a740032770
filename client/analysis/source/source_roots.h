/* The directories from which --source may read. A profile can name any file, and the report may be sent back to
 * whoever made the profile, so a file's text is shown only if its real path lies under a directory that the reader
 * chose. Hidden files and directories below a root, such as .ssh and .env, do not count as under it. */
#pragma once

#include "client/analysis/view.h"

/* With no directories given, the root is the current directory. */
struct source_roots *source_roots_new(const word_vec *directories);
void source_roots_free(struct source_roots *roots);

/* Opens a regular file for reading. A relative path is tried in each root. Returns the descriptor, -EXDEV if the file
 * exists but is under no root, or -ENOENT if there is no such file that can be read. */
int source_roots_open(const struct source_roots *roots, const char *path);
