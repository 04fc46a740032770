/* The files under the source roots, by their last name. It is what lets a path from another machine, or a Java class's,
 * be looked up by its tail. */
#pragma once

#include "client/analysis/source/source_roots.h"

/* Walks the roots, the shallowest directories first, until it has seen max_entries names. It follows no link, and
 * enters no hidden directory and none of installed libraries. The root directory, /, is never walked. */
struct source_index *source_index_new(const struct source_roots *roots, size_t max_entries);
void source_index_free(struct source_index *index);

/* Appends the path of each file with this last name. The paths live as long as the index. */
void source_index_find(const struct source_index *index, const char *name, word_vec *paths);

/* Whether the walk stopped at its limit. */
bool source_index_is_partial(const struct source_index *index);
