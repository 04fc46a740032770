/* Where a JavaScript or Python function starts, which is its signature in a profile (common/script_names.h). */
#pragma once

#include "common/cursor.h"

struct script_place {
	struct cursor path;
	uint32_t line, column; /* from 1; the column is 0 in Python */
};

/* Reads " PATH:LINE" or " PATH:LINE:COLUMN". False for any other signature. ret->path points into it. */
bool script_place_parse(const char *signature, struct script_place *ret);

/* Whether a method is the code of a file that is outside all its functions. */
bool script_is_top_level(const char *name, const char *signature);

/* A name that is followed by its place, without the directories in that; or NULL for any other name. The caller frees
 * it. */
char *script_name_without_directories(const char *name);
