#include "daemon/resolver/runtimes/native/elf_code.h"

#include "daemon/resolver/process/elf_mapping.h"
#include "daemon/resolver/runtimes/branch_targets.h"
#include "daemon/resolver/runtimes/code_window.h"
#include "daemon/resolver/runtimes/native/native_lines.h"
#include "daemon/resolver/runtimes/native/unwind_cfi.h"
#include "elf/eh_frame.h"

/* The range of vaddrs that becomes one piece of code in the profile. */
struct extent {
	uint64_t start, end;
	uint64_t entry; /* the function's first vaddr, or 0 if that is not known */
	const struct symbol *symbol;
};

/* The function around a vaddr, by its symbol or else by its FDE in .eh_frame. Without either, it is an aligned window
 * that overlaps no symbol. A function that is too large to copy whole is cut into windows too. */
static struct extent find_extent(struct image *image, uint64_t vaddr)
{
	const struct symbols *symbols = image_symbols(image);
	struct extent extent = { .symbol = symbols_find(symbols, vaddr) };
	if (extent.symbol) {
		extent.start = extent.entry = extent.symbol->start;
		extent.end = extent.start + extent.symbol->size;
	} else if (eh_frame_function_bounds(image->file, vaddr, &extent.start, &extent.end) == 0) {
		extent.entry = extent.start;
	} else {
		extent.start = vaddr / NAMELESS_WINDOW_BYTES * NAMELESS_WINDOW_BYTES;
		extent.end = extent.start + NAMELESS_WINDOW_BYTES;
		vec_foreach(segment, &image->file->segments)
			if (segment->p_type == PT_LOAD && segment->p_vaddr <= vaddr)
				extent.start = MAX(extent.start, segment->p_vaddr);
		symbols_narrow_to_gap(symbols, vaddr, &extent.start, &extent.end);
	}
	if (extent.end - extent.start > MAX_WHOLE_CODE_BYTES) {
		extent.start += (vaddr - extent.start) / CODE_WINDOW_BYTES * CODE_WINDOW_BYTES;
		extent.end = MIN(extent.end, extent.start + CODE_WINDOW_BYTES);
	}
	return extent;
}

static char *extent_name(const struct image *image, const struct extent *extent)
{
	if (extent->symbol)
		return symbol_display_name(extent->symbol);
	return xasprintf("%s+0x%" PRIx64, base_name(image->path), extent->entry ? extent->entry : extent->start);
}

static char *name_vaddr(struct image *image, uint64_t vaddr)
{
	struct extent extent = find_extent(image, vaddr);
	if (!extent.symbol && extent.entry != vaddr)
		return NULL;
	return name_with_offset(extent_name(image, &extent), vaddr - extent.entry);
}

struct target_context {
	struct image *image;
	uint64_t start;
};

static char *name_target(void *context, int64_t offset)
{
	const struct target_context *target = context;
	uint64_t vaddr = target->start + (uint64_t)offset;
	return vaddr ? name_vaddr(target->image, vaddr) : NULL;
}

static uint32_t explain_missing_symbol(struct catalog *catalog, const struct image *image)
{
	if (streq(image->path, VDSO_NAME))
		return 0;
	if (image->symbols.is_damaged)
		return catalog_caveat(catalog, "no-symbols",
				      "are in %s, whose symbol table is damaged, and are named by their offsets. "
				      "Rebuild or reinstall it.",
				      image->path);
	return catalog_caveat(
		catalog, "no-symbols",
		"are in parts of %s that have no symbols, and are named by their offsets. Install its debug "
		"symbols, or build it without stripping.",
		image->path);
}

static struct code *make_code(struct catalog *catalog, struct image *image, const struct extent *extent)
{
	_cleanup_free_ char *name = extent_name(image, extent);
	struct cursor bytes = elf_file_bytes_at(image->file, extent->start);
	struct code *code = catalog_add_code(catalog, base_name(image->path), catalog_method(catalog, name, ""),
					     extent->start + (image->bias_state == BIAS_VARIES ? 0 : image->bias),
					     (uint32_t)(extent->end - extent->start));
	code->path = catalog_string(catalog, image->path);
	code->build_id = catalog_string(catalog, image->file->build_id);
	code->file_address = extent->start;
	code->file_offset = bytes.left ? (uint64_t)(bytes.at - image->file->bytes.at) : 0;
	code->isa = image->file->isa;
	code->layout = extent->start == extent->entry ? HOTASM__CODE__LAYOUT__COMPILED : HOTASM__CODE__LAYOUT__FRAGMENT;
	code->entry_distance = extent->entry ? (uint32_t)(extent->start - extent->entry) : 0;
	if (!extent->symbol)
		code->caveat = explain_missing_symbol(catalog, image);
	map_put_pointer(&image->codes, extent->start, extent->end, code);
	return code;
}

static void copy_code(struct catalog *catalog, struct image *image, struct code *code)
{
	struct cursor bytes = elf_file_bytes_at(image->file, code->file_address);
	code->is_sampled = true;
	vec_append(&code->data, bytes.at, MIN(bytes.left, code_bytes_to_copy(code)));
	branch_targets_name(catalog, code, name_target, &(struct target_context){ image, code->file_address });
}

/* Records an image's load bias. A report shows code at its addresses in the process; once two processes have loaded the
 * file at different addresses, it shows the file's vaddrs instead. */
static void record_bias(struct image *image, uint64_t bias)
{
	if (image->bias_state == BIAS_UNSET) {
		image->bias = bias;
		image->bias_state = BIAS_SHARED;
	} else if (image->bias_state == BIAS_SHARED && image->bias != bias) {
		image->bias_state = BIAS_VARIES;
		for (size_t i = 0; i < image->codes.capacity; i++) {
			struct code *code = (struct code *)image->codes.slots[i].value;
			if (code)
				code->address = code->file_address;
		}
	}
}

static uint32_t locate(const struct lookup *lookup)
{
	struct catalog *catalog = &lookup->process->context->catalog;
	struct image *image = lookup->mapping->image;
	uint64_t vaddr;
	if (elf_mapping_vaddr(lookup->process, lookup->mapping, lookup->address, &vaddr) < 0)
		return NO_LOCATION;
	record_bias(image, lookup->address - vaddr);
	uint64_t known = map_get(&image->locations, vaddr, lookup->is_caller);
	if (known)
		return (uint32_t)(known - 1);

	/* The file is checked before and after it is read, so that no name or byte comes from an overwritten one. */
	if (image_has_changed(image))
		return NO_LOCATION;
	struct extent extent = find_extent(image, vaddr);
	struct code *code = map_get_pointer(&image->codes, extent.start, extent.end);
	if (!code) {
		code = make_code(catalog, image, &extent);
		if (!lookup->process->skips_debug_files || !image->debug_file)
			native_lines_queue(lookup->process->context, image, code);
	}
	if (!lookup->is_caller && !code->is_sampled)
		copy_code(catalog, image, code);
	if (image_has_changed(image))
		return NO_LOCATION;

	uint32_t location = catalog_location(catalog, code, vaddr - extent.start);
	map_put(&image->locations, vaddr, lookup->is_caller, location + 1ULL);
	return location;
}

static char *name(const struct lookup *lookup)
{
	uint64_t vaddr;
	if (elf_mapping_vaddr(lookup->process, lookup->mapping, lookup->address, &vaddr) < 0)
		return NULL;
	return name_vaddr(lookup->mapping->image, vaddr);
}

const struct runtime native_runtime = {
	.locate = locate,
	.name = name,
	.unwind = unwind_by_cfi,
	.work = native_lines_read_next,
};
