/* Keeps each distinct string once, under a small number. String 0 is "". All zeroes is an empty table. */
#pragma once

#include "common/map.h"

struct string_table {
	VEC(char *) strings;
	struct map ids; /* from a string's hash, and how many others had that hash first, to its id */
};

uint32_t string_table_add(struct string_table *table, const char *text);

/* The pointer stays valid until the table is cleared. */
static inline const char *string_table_get(const struct string_table *table, uint32_t id)
{
	return id ? table->strings.items[id - 1] : "";
}

/* One more than the highest id. */
static inline uint32_t string_table_count(const struct string_table *table)
{
	return (uint32_t)table->strings.count + 1;
}

void string_table_clear(struct string_table *table);
