#include "daemon/resolver/runtimes/v8/builtins.h"

#include "common/bounds.h"
#include "common/script_names.h"
#include "daemon/resolver/process/elf_mapping.h"
#include "daemon/resolver/runtimes/branch_targets.h"
#include "daemon/resolver/runtimes/warmth.h"

/* A handler has the origin of the functions that it interprets, by which a client gives them its time. */
#define HANDLER_ORIGIN "interpreter"
#define COMPARED_BYTES 256
/* A copy of the blob fills its mapping, apart from padding and the rest of the last page. */
#define MAX_COPY_SLACK_BYTES (64 * KIB)

static const struct builtin_table *table_of(struct image *image)
{
	if (!image->builtins) {
		image->builtins = builtin_table_read(image->file, image_symbols(image));
		elf_file_release_pages(image->file);
	}
	return image->builtins;
}

/* Up to V8 10 the copy is anonymous memory. Later versions map that part of the file again, if they can. */
static bool is_anonymous_copy(const struct image *image, const struct builtin_table *table, const struct lookup *lookup)
{
	const struct mapping *mapping = lookup->mapping;
	uint64_t size = table->blob.end - table->blob.start;
	if (mapping->path || mapping->end - mapping->start - size > MAX_COPY_SLACK_BYTES)
		return false;
	uint8_t live[COMPARED_BYTES];
	struct cursor original = elf_file_bytes_at(image->file, table->blob.start);
	return original.left >= sizeof(live) &&
	       process_read(lookup->process, mapping->start, live, sizeof(live)) == 0 &&
	       memcmp(live, original.at, sizeof(live)) == 0;
}

bool builtins_find(struct image *image, const struct lookup *lookup, struct builtin_site *ret)
{
	const struct mapping *mapping = lookup->mapping;
	if ((mapping->image && mapping->image != image) || !image_file(image))
		return false;
	const struct builtin_table *table = table_of(image);
	uint64_t vaddr = table->blob.start + (lookup->address - mapping->start);
	if (mapping->image ? elf_mapping_vaddr(lookup->process, mapping, lookup->address, &vaddr) < 0
			   : !is_anonymous_copy(image, table, lookup))
		return false;
	const struct builtin *builtin = builtin_table_find(table, vaddr);
	if (builtin)
		*ret = (struct builtin_site){ image, builtin, (uint32_t)(vaddr - builtin->vaddr) };
	return builtin;
}

char *builtins_name(const struct builtin_site *site)
{
	return name_with_offset(xasprintf(BUILTIN_PREFIX "%s", site->builtin->name), site->offset);
}

struct cursor builtins_code(const struct builtin_site *site)
{
	struct cursor code = elf_file_bytes_at(site->image->file, site->builtin->vaddr);
	return cursor_of(code.at, MIN(code.left, site->builtin->size));
}

static char *name_target(void *context, int64_t offset)
{
	struct builtin_site target = *(const struct builtin_site *)context;
	uint64_t vaddr = target.builtin->vaddr + (uint64_t)offset;
	target.builtin = builtin_table_find(target.image->builtins, vaddr);
	if (!target.builtin)
		return NULL;
	target.offset = (uint32_t)(vaddr - target.builtin->vaddr);
	return builtins_name(&target);
}

static struct code *add_code(struct resolver_context *context, struct image *image, const struct builtin *builtin)
{
	struct catalog *catalog = &context->catalog;
	bool is_handler = builtin->role == BUILTIN_HANDLER;
	_cleanup_free_ char *name = xasprintf(BUILTIN_PREFIX "%s", builtin->name);
	struct code *code = catalog_add_code(catalog, is_handler ? HANDLER_ORIGIN : V8_BUILTIN_ORIGIN,
					     catalog_method(catalog, name, ""), builtin->vaddr, builtin->size);
	code->file_address = builtin->vaddr;
	code->layout = HOTASM__CODE__LAYOUT__COMPILED;
	if (is_handler && !context->has_stacks)
		code->caveat =
			catalog_caveat(catalog, "interpreted-without-stacks",
				       "are in V8's interpreter, and are named by their bytecode's handler. With "
				       "--stacks they go to the JavaScript function and line that was running.");
	/* The native runtime's keys have the code's end where this has 0. */
	map_put_pointer(&image->codes, builtin->vaddr, 0, code);
	return code;
}

uint32_t builtins_locate(const struct builtin_site *site, const struct lookup *lookup)
{
	struct resolver_context *context = lookup->process->context;
	struct image *image = site->image;
	struct code *code = map_get_pointer(&image->codes, site->builtin->vaddr, 0);
	bool needs_bytes = !lookup->is_caller && !(code && code->is_sampled);
	if ((!code || needs_bytes) && (site->builtin->size > MAX_WHOLE_CODE_BYTES || image_has_changed(image)))
		return NO_LOCATION;
	if (!code)
		code = add_code(context, image, site->builtin);
	if (needs_bytes) {
		code->is_sampled = true;
		image_copy_bytes(image, code->file_address, code->size, &code->data);
	}
	struct builtin_site targets = *site;
	if (!lookup->is_caller && warmth_count_sample(context, code) & DECODING_TARGETS)
		branch_targets_name(&context->catalog, code, name_target, &targets);
	return catalog_location(&context->catalog, code, site->offset);
}
