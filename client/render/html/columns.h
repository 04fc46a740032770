/* The page takes a table as one array for each field, which compresses better than an object for each row. */
#pragma once

#include "client/render/json.h"

/* Adds an empty array to a table, and returns it, borrowed. */
static inline json_t *column_new(json_t *table, const char *name)
{
	json_t *column = json_array();
	json_object_set_new(table, name, column);
	return column;
}

static inline void column_add(json_t *column, uint64_t number)
{
	json_array_append_new(column, json_count(number));
}

static inline void column_add_text(json_t *column, const char *text)
{
	json_array_append_new(column, json_string(text));
}
