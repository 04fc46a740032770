#include "daemon/resolver/runtimes/native/namesakes.h"

#include "daemon/resolver/runtimes/native/native_lines.h"
#include "elf/demangle.h"

/* The second half of a key in image->namesakes, whose first is a method. */
enum {
	FIRST_SYMBOL,   /* 1 + the vaddr of the first symbol that had the method */
	IS_AMBIGUOUS,   /* the method, which has no signature, would stand for several functions */
	SIGNATURE_OWNER /* 1 + the index of the source file whose function has the method */
};

static struct symbol_scope scope_of(const struct image *image, const struct symbol *symbol)
{
	const struct elf_file *files[] = { image->file, image->debug_file };
	struct symbol_scope scope = { 0 };
	for (size_t i = 0; i < ARRAY_SIZE(files) && !scope.source_file; i++)
		if (files[i])
			scope = symbol_find_scope(symbol, files[i]);
	return scope;
}

static bool are_one_function(const struct image *image, const struct symbol *a, const struct symbol *b)
{
	if (a->start == b->start)
		return true;
	struct symbol_scope a_scope = scope_of(image, a), b_scope = scope_of(image, b);
	if (a_scope.index == b_scope.index)
		return true;
	/* The clone of a global function is local. */
	return (!a_scope.source_file && demangle_is_clone(b->name)) ||
	       (!b_scope.source_file && demangle_is_clone(a->name));
}

static uint32_t method_with_scope(struct catalog *catalog, struct image *image, const struct symbol *symbol,
				  const char *name)
{
	struct symbol_scope scope = scope_of(image, symbol);
	const char *file = scope.source_file ? base_name(scope.source_file) : "global";
	_cleanup_free_ char *signature = xasprintf(" (%s)", file);
	uint32_t method = catalog_method(catalog, name, signature);
	uint64_t owner = map_get(&image->namesakes, method, SIGNATURE_OWNER);
	if (owner == 0 || owner == scope.index + 1) {
		map_put(&image->namesakes, method, SIGNATURE_OWNER, scope.index + 1);
		return method;
	}
	/* Source files in two directories have the same name too. */
	_cleanup_free_ char *longer = xasprintf(" (%s, 0x%" PRIx64 ")", file, symbol->start);
	return catalog_method(catalog, name, longer);
}

/* Gives the code that has `method` the one of its own scope. Its lines name the method too, so they are read again. */
static void rename_earlier(struct resolver_context *context, struct image *image, uint32_t method,
			   const struct symbol *first, const char *name)
{
	uint32_t renamed = method_with_scope(&context->catalog, image, first, name);
	map_foreach(slot, &image->codes) {
		struct code *code = map_slot_pointer(slot);
		if (code->method != method)
			continue;
		code->method = renamed;
		if (code->line_offsets.count > 0) {
			code->line_offsets.count = code->line_frames.count = 0;
			native_lines_queue(context, image, code);
		}
	}
}

uint32_t namesakes_method(struct resolver_context *context, struct image *image, const struct symbol *symbol,
			  const char *name)
{
	uint32_t method = catalog_method(&context->catalog, name, "");
	uint64_t known = map_get(&image->namesakes, method, FIRST_SYMBOL);
	const struct symbol *first = known ? symbols_find(image_symbols(image), known - 1) : NULL;
	if (!first) {
		map_put(&image->namesakes, method, FIRST_SYMBOL, symbol->start + 1);
		return method;
	}
	if (!map_get(&image->namesakes, method, IS_AMBIGUOUS)) {
		if (are_one_function(image, first, symbol))
			return method;
		map_put(&image->namesakes, method, IS_AMBIGUOUS, true);
		rename_earlier(context, image, method, first, name);
	}
	return method_with_scope(&context->catalog, image, symbol, name);
}
