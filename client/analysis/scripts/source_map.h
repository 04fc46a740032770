/* A source map (ECMA-426): for each position in a generated script, the file and line that it was compiled from. */
#pragma once

#include "common/cursor.h"
#include "common/log.h"

struct source_map;

struct original_line {
	uint32_t source;         /* a number for the file, which is the same for all its lines */
	const char *root, *name; /* the map's sourceRoot or "", and the file's entry in its sources; not sanitized */
	uint32_t line, column;   /* from 1. The column is where the map's segment starts, or 0 if none was asked for */
};

/* Reads a plain map, or an index map with sections. The text need not outlive the result. The message of a failure is
 * worded to follow "cannot read FILE: ". */
int source_map_parse(struct cursor text, struct source_map **ret, struct failure *failure);
void source_map_free(struct source_map *map);
DEFINE_CLEANUP(struct source_map *, source_map_free)

/* Lines and columns count from 1. With column 0, all of the generated line must come from one line. Returns false
 * where the map gives no line, or several. The strings in *ret live as long as the map. */
bool source_map_find(const struct source_map *map, uint32_t line, uint32_t column, struct original_line *ret);
