#include "daemon/resolver/symbolizer/symbol_methods.h"

#include "elf/demangle.h"

static bool are_one_function(const struct elf_file *file, const struct symbol *a, const struct symbol *b)
{
	struct symbol_scope a_scope = symbol_find_scope(a, file), b_scope = symbol_find_scope(b, file);
	/* The clone of a global function is local. */
	return a_scope.index == b_scope.index || (!a_scope.source_file && demangle_is_clone(b->name)) ||
	       (!b_scope.source_file && demangle_is_clone(a->name));
}

void symbol_methods_add(struct symbol_methods *methods, const struct symbol *symbol)
{
	if (!symbol || map_get(&methods->plain, (uintptr_t)symbol, 0))
		return;
	_cleanup_free_ char *name = symbol_display_name(symbol);
	uint32_t method = catalog_method(methods->catalog, name, "");
	map_put(&methods->plain, (uintptr_t)symbol, 0, method);
	const struct symbol *first = map_get_pointer(&methods->first, method, 0);
	if (!first)
		map_put_pointer(&methods->first, method, 0, symbol);
	else if (!are_one_function(methods->file, first, symbol))
		map_put(&methods->shared, method, 0, true);
}

uint32_t symbol_methods_get(struct symbol_methods *methods, const struct symbol *symbol)
{
	uint32_t method = (uint32_t)map_get(&methods->plain, (uintptr_t)symbol, 0);
	if (!map_get(&methods->shared, method, 0))
		return method;
	struct symbol_scope scope = symbol_find_scope(symbol, methods->file);
	const char *source = scope.source_file ? base_name(scope.source_file) : "global";
	_cleanup_free_ char *name = symbol_display_name(symbol), *signature = xasprintf(" (%s)", source);
	method = catalog_method(methods->catalog, name, signature);
	uint64_t owner = map_get(&methods->owners, method, 0);
	if (owner == 0 || owner == scope.index + 1) {
		map_put(&methods->owners, method, 0, scope.index + 1);
		return method;
	}
	/* Source files in two directories have the same name too. */
	_cleanup_free_ char *longer = xasprintf(" (%s, 0x%" PRIx64 ")", source, symbol->start);
	return catalog_method(methods->catalog, name, longer);
}

void symbol_methods_clear(struct symbol_methods *methods)
{
	map_clear(&methods->plain);
	map_clear(&methods->first);
	map_clear(&methods->shared);
	map_clear(&methods->owners);
}
