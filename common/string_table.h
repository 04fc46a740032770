/* Keeps each distinct string once, under a small number. String 0 is "". All zeroes is an empty table. */
#pragma once

#include "common/id_index.h"

struct string_table {
	VEC(char *) strings; /* by their ids minus 1, as in the other two members */
	u32_vec free_rows;
	struct id_index index;
};

uint32_t string_table_add(struct string_table *table, const char *text);

/* The pointer stays valid for as long as the table has the string. */
static inline const char *string_table_get(const struct string_table *table, uint32_t id)
{
	return id ? table->strings.items[id - 1] : "";
}

/* One more than the highest id. */
static inline uint32_t string_table_count(const struct string_table *table)
{
	return (uint32_t)table->strings.count + 1;
}

/* Frees each string for which is_kept[id] is false. Later strings get their ids. */
void string_table_retain(struct string_table *table, const bool *is_kept);

void string_table_clear(struct string_table *table);
