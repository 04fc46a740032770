#include "daemon/resolver/runtimes/native/elf_code.h"

#include "daemon/resolver/process/elf_mapping.h"
#include "daemon/resolver/runtimes/branch_targets.h"
#include "daemon/resolver/runtimes/native/unwind_cfi.h"
#include "elf/dwarf_lines.h"
#include "isa/x86/disasm.h"

struct extent {
	uint64_t start, end;
	uint64_t entry; /* of the function, or 0 if that is not known */
	const struct symbol *symbol;
};

static struct extent find_extent(struct image *image, uint64_t vaddr)
{
	const struct symbols *symbols = image_symbols(image);
	struct extent extent = { .symbol = symbols_find(symbols, vaddr) };
	if (extent.symbol) {
		extent.start = extent.entry = extent.symbol->start;
		extent.end = extent.start + extent.symbol->size;
	} else if (elf_file_function_bounds(image->file, vaddr, &extent.start, &extent.end) == 0) {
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
	code->is_32_bit = image->file->is_32_bit;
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
	bool is_window = code->layout == HOTASM__CODE__LAYOUT__FRAGMENT || code->size == CODE_WINDOW_BYTES;
	code->is_sampled = true;
	vec_append(&code->data, bytes.at, MIN(bytes.left, code->size + (is_window ? MAX_INSTRUCTION_BYTES : 0U)));
	branch_targets_name(catalog, code, name_target, &(struct target_context){ image, code->file_address });
}

/* A report shows the addresses of the process; where processes disagree, those of the file. */
static void note_bias(struct image *image, uint64_t bias)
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
	note_bias(image, lookup->address - vaddr);
	uint64_t known = map_get(&image->locations, vaddr, lookup->is_caller);
	if (known)
		return (uint32_t)(known - 1);

	if (image_has_changed(image))
		return NO_LOCATION;
	struct extent extent = find_extent(image, vaddr);
	struct code *code = map_get_pointer(&image->codes, extent.start, extent.end);
	if (!code) {
		code = make_code(catalog, image, &extent);
		if (!lookup->process->skips_debug_files || !image->debug_file)
			vec_add(&lookup->process->context->lines_jobs, { image_ref(image), code });
	}
	if (!lookup->is_caller && !code->is_sampled)
		copy_code(catalog, image, code);
	if (image_has_changed(image))
		return NO_LOCATION;

	uint32_t location = catalog_location(catalog, code, vaddr - extent.start);
	map_put(&image->locations, vaddr, lookup->is_caller, location + 1ULL);
	return location;
}

static bool read_lines(struct resolver_context *context)
{
	if (context->lines_jobs.count == 0)
		return false;
	struct lines_job job = context->lines_jobs.items[--context->lines_jobs.count];
	struct debug_info *info = NULL;
	if (memory_budget_check_spent(&context->budget))
		catalog_warn(&context->catalog, "resolver-memory", 0,
			     "Some code has no source lines, because the trial reached the limit \"resolver-memory\" "
			     "before they were read. An administrator can raise it in hotasmd.conf.");
	else if (!image_has_changed(job.image))
		info = image_debug_info(job.image, resolver_context_dwarf_bytes(context));
	if (info)
		dwarf_lines_add(&context->catalog, info, job.code);
	if (info && image_has_changed(job.image))
		job.code->line_offsets.count = job.code->line_frames.count = 0;
	image_unref(job.image);
	return true;
}

static char *name(const struct lookup *lookup)
{
	uint64_t vaddr;
	if (elf_mapping_vaddr(lookup->process, lookup->mapping, lookup->address, &vaddr) < 0)
		return NULL;
	return name_vaddr(lookup->mapping->image, vaddr);
}

const struct runtime native_runtime = { .locate = locate, .name = name, .unwind = unwind_by_cfi, .work = read_lines };
