#include "common/string_table.h"

uint32_t string_table_add(struct string_table *table, const char *text)
{
	if (!text[0])
		return 0;
	uint64_t hash = hash_bytes(text, strlen(text));
	uint32_t row = id_index_find(&table->index, hash, streq(table->strings.items[it], text));
	if (row == NO_ID) {
		row = table_add(&table->strings, &table->free_rows, xstrdup(text));
		id_index_add(&table->index, hash, row);
	}
	return row + 1;
}

void string_table_retain(struct string_table *table, const bool *is_kept)
{
	const bool *is_row_kept = is_kept + 1;
	for (size_t row = 0; row < table->strings.count; row++)
		if (!is_row_kept[row])
			free(table->strings.items[row]);
	table_retain(&table->strings, &table->free_rows, is_row_kept);
	id_index_retain(&table->index, is_row_kept);
}

void string_table_clear(struct string_table *table)
{
	vec_foreach(text, &table->strings)
		free(*text);
	vec_free(&table->strings);
	vec_free(&table->free_rows);
	id_index_clear(&table->index);
}
