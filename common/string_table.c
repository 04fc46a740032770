#include "common/string_table.h"

uint32_t string_table_add(struct string_table *table, const char *text)
{
	if (!text[0])
		return 0;
	uint64_t hash = hash_bytes(text, strlen(text));
	for (uint64_t attempt = 0;; attempt++) {
		uint32_t id = (uint32_t)map_get(&table->ids, hash, attempt);
		if (id == 0) {
			vec_add(&table->strings, xstrdup(text));
			map_put(&table->ids, hash, attempt, table->strings.count);
			return (uint32_t)table->strings.count;
		}
		if (streq(string_table_get(table, id), text))
			return id;
	}
}

void string_table_clear(struct string_table *table)
{
	vec_foreach(text, &table->strings)
		free(*text);
	vec_free(&table->strings);
	map_clear(&table->ids);
}
