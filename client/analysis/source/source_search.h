/* Finds the file under the source roots that a profile's file stands for.
 *
 * A path that leads to a file under a root is taken as it is. Any other may be relative, a Java class's, or from
 * another machine or build directory, and is looked up by its tail: of the files with its last name whose text fits the
 * profile (source_evidence.h), the one that shares the most directories with it wins. */
#pragma once

#include "client/analysis/source/source_roots.h"
#include "client/profile/profile.h"

enum source_status {
	SOURCE_OWN,       /* found, and the user's own */
	SOURCE_LIBRARY,   /* found, but in a library that is installed under a root */
	SOURCE_MISSING,   /* not found */
	SOURCE_OUTSIDE,   /* it exists here, but under no root */
	SOURCE_AMBIGUOUS, /* `path` and `rival` fit equally well */
	SOURCE_DIFFERENT, /* `path` has its name, but not its text */
};

struct source_place {
	enum source_status status;
	const char *name;   /* as the profile has it */
	char *path, *rival; /* here, and not sanitized; or NULL */
	bool is_by_tail;
};

struct source_search *source_search_new(const struct profile *profile, const struct view *view);
void source_search_free(struct source_search *search);

/* `file` is a string id. `package` is a JVM class's, with its last dot, or else NULL. The caller frees the paths. */
struct source_place source_search_find(struct source_search *search, uint32_t file, const char *package);

/* The sanitized warning for a place that is SOURCE_AMBIGUOUS or SOURCE_DIFFERENT. The caller frees it. */
char *source_place_problem(const struct source_place *place);

const struct source_roots *source_search_roots(const struct source_search *search);

/* The number of names after which the walk of the roots gave up, or 0 if it did not. */
size_t source_search_limit_reached(const struct source_search *search);
