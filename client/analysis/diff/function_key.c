#include "client/analysis/diff/function_key.h"

#include "common/string_table.h"

struct function_keys {
	struct string_table names;
	struct map by_method;
};

struct function_keys *function_keys_new(void)
{
	return xcalloc(1, sizeof(struct function_keys));
}

void function_keys_free(struct function_keys *keys)
{
	if (!keys)
		return;
	string_table_clear(&keys->names);
	map_clear(&keys->by_method);
	free(keys);
}

void function_keys_add(struct function_keys *keys, const struct profile *profile, int side)
{
	for (uint32_t method = 1; method < profile->method_names.count; method++)
		map_put(&keys->by_method, (uintptr_t)profile, method,
			string_table_add(&keys->names, profile_method(profile, method)));
}

void function_keys_match(struct function_keys *keys)
{
}

uint32_t function_keys_get(const struct function_keys *keys, const struct profile *profile, uint32_t method)
{
	return (uint32_t)map_get(&keys->by_method, (uintptr_t)profile, method);
}

const char *function_keys_name(const struct function_keys *keys, uint32_t key)
{
	return string_table_get(&keys->names, key);
}

uint32_t function_keys_line(const struct function_keys *keys, const struct profile *profile, uint32_t method,
			    uint32_t file, uint32_t line)
{
	return line;
}
