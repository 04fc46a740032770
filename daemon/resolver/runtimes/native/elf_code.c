#include "daemon/resolver/runtimes/native/elf_code.h"

#include "daemon/resolver/process/elf_mapping.h"
#include "daemon/resolver/runtimes/branch_targets.h"
#include "daemon/resolver/runtimes/code_window.h"
#include "daemon/resolver/runtimes/native/elf_data.h"
#include "daemon/resolver/runtimes/native/idle_dwarf.h"
#include "daemon/resolver/runtimes/native/namesakes.h"
#include "daemon/resolver/runtimes/native/native_lines.h"
#include "daemon/resolver/runtimes/native/unwind_cfi.h"
#include "daemon/resolver/runtimes/warmth.h"

/* The range of vaddrs that becomes one piece of code in the profile. */
struct extent {
	uint64_t start, end;
	uint64_t entry; /* the function's first vaddr, or 0 if that is not known */
	const struct symbol *symbol;
};

/* The function around a vaddr. One that is too large to copy whole is cut into windows. */
static struct extent find_extent(struct image *image, uint64_t vaddr, enum bounds_effort effort)
{
	struct function_bounds bounds =
		function_bounds_find(image->file, image_symbols(image), &image->starts, vaddr, effort);
	struct extent extent = { bounds.start, bounds.end, bounds.has_entry ? bounds.start : 0, bounds.symbol };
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
	struct extent extent = find_extent(image, vaddr, BOUNDS_IF_CHEAP);
	if (!extent.symbol && extent.entry != vaddr)
		return NULL;
	_cleanup_free_ char *name = extent_name(image, &extent);
	/* A jump to a function's cold part must not read as a jump to its start. */
	bool is_cold = extent.symbol && strstr(extent.symbol->name, ".cold") && !strstr(name, ".cold");
	return name_with_offset(xasprintf("%s%s", name, is_cold ? ".cold" : ""), vaddr - extent.entry);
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
	if (image->symbols.has_local_functions)
		return catalog_caveat(
			catalog, "no-symbols",
			"are in parts of %s that its symbol table does not cover, such as assembly with no "
			"label, and are named by their offsets.",
			image->path);
	if (image->symbols.has_locals)
		return catalog_caveat(
			catalog, "no-symbols",
			"are in parts of %s that have no symbols, and are named by their offsets. Its symbol "
			"table lists no local functions, as after \"strip -x\".",
			image->path);
	return catalog_caveat(
		catalog, "no-symbols",
		"are in parts of %s that have no symbols, and are named by their offsets. The file is stripped: "
		"%sinstall its debug symbols, or build it without stripping.",
		image->path, image->file->build_id[0] ? "give the report its debug file with --symbols, " : "");
}

/* Notes that the samples of a function may as well be those of another, with which it was folded. */
static uint32_t describe_folding(struct catalog *catalog, const struct image *image, const struct symbol *symbol)
{
	_cleanup_free_ char *other = symbols_folded_name(&image->symbols, symbol);
	if (!other)
		return 0;
	_cleanup_free_ char *detail = xasprintf("shares its address with %s", other);
	return catalog_string(catalog, detail);
}

static struct code *make_code(struct resolver_context *context, struct image *image, const struct extent *extent)
{
	struct catalog *catalog = &context->catalog;
	_cleanup_free_ char *name = extent_name(image, extent);
	uint32_t method = extent->symbol ? namesakes_method(context, image, extent->symbol, name)
					 : catalog_method(catalog, name, "");
	struct cursor bytes = elf_file_bytes_at(image->file, extent->start);
	struct code *code = catalog_add_code(catalog, base_name(image->path), method,
					     extent->start + (image->bias_state == BIAS_VARIES ? 0 : image->bias),
					     (uint32_t)(extent->end - extent->start));
	code->path = catalog_string(catalog, image->path);
	code->build_id = catalog_string(catalog, image->file->build_id);
	code->file_address = extent->start;
	code->file_offset = bytes.left ? image->offset + (uint64_t)(bytes.at - image->file->bytes.at) : 0;
	code->isa = image->file->isa;
	code->layout = extent->start == extent->entry ? HOTASM__CODE__LAYOUT__COMPILED : HOTASM__CODE__LAYOUT__FRAGMENT;
	code->entry_distance = extent->entry ? (uint32_t)(extent->start - extent->entry) : 0;
	if (extent->symbol)
		code->detail = describe_folding(catalog, image, extent->symbol);
	else
		code->caveat = explain_missing_symbol(catalog, image);
	map_put_pointer(&image->codes, extent->start, extent->end, code);
	return code;
}

static void copy_code(struct image *image, struct code *code)
{
	code->is_sampled = true;
	image_copy_bytes(image, code->file_address, code_bytes_to_copy(code), &code->data);
}

static bool may_read_dwarf(const struct process *process, const struct image *image)
{
	return !process->skips_debug_files || !image->debug_file;
}

static void count_sample(struct process *process, struct image *image, struct code *code)
{
	struct resolver_context *context = process->context;
	if (code->is_waiting)
		idle_dwarf_count_sample(context, image, code);
	unsigned due = warmth_count_sample(context, code);
	if (due == 0 || image_has_changed(image))
		return;
	struct target_context targets = { image, code->file_address };
	if (due & DECODING_TARGETS)
		branch_targets_name(&context->catalog, code, name_target, &targets);
	if (!(due & DECODING_OPERANDS))
		return;
	elf_data_note_operands(&context->catalog, image, code);
	if (may_read_dwarf(process, image))
		native_lines_queue_variables(context, image, code);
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
		map_foreach(slot, &image->codes) {
			struct code *code = map_slot_pointer(slot);
			code->address = code->file_address;
		}
	}
}

/* Whether one of an image's locations is that of a vaddr, and has the bytes that a sample needs. */
static bool is_ready(const struct catalog *catalog, uint32_t id, uint64_t vaddr, bool is_caller)
{
	const struct location *location = &catalog->locations.items[id];
	const struct code *code = catalog->codes.items[location->code];
	return code->file_address + location->offset == vaddr && (is_caller || code->is_sampled);
}

static uint32_t locate(const struct lookup *lookup)
{
	struct catalog *catalog = &lookup->process->context->catalog;
	struct image *image = lookup->mapping->image;
	uint64_t vaddr;
	if (elf_mapping_vaddr(lookup->process, lookup->mapping, lookup->address, &vaddr) < 0)
		return NO_LOCATION;
	record_bias(image, lookup->address - vaddr);
	uint64_t hash = hash_pair(vaddr, lookup->is_caller);
	uint32_t known = id_index_find(&image->locations, hash, is_ready(catalog, it, vaddr, lookup->is_caller));
	if (known != NO_ID && !lookup->is_caller)
		count_sample(lookup->process, image, catalog->codes.items[catalog->locations.items[known].code]);
	if (known != NO_ID)
		return known;

	/* The file is checked before and after it is read, so that no name or byte comes from an overwritten one. */
	if (image_had_changed(image, lookup->time_ns))
		return NO_LOCATION;
	struct extent extent = find_extent(image, vaddr, BOUNDS_ALWAYS);
	struct code *code = map_get_pointer(&image->codes, extent.start, extent.end);
	bool reads_file = !code || (!lookup->is_caller && !code->is_sampled);
	if (!code) {
		code = make_code(lookup->process->context, image, &extent);
		if (may_read_dwarf(lookup->process, image))
			native_lines_queue(lookup->process->context, image, code);
	}
	if (!lookup->is_caller && !code->is_sampled)
		copy_code(image, code);
	if (!lookup->is_caller)
		count_sample(lookup->process, image, code);
	if (reads_file && image_has_changed(image))
		return NO_LOCATION;

	uint32_t location = catalog_location(catalog, code, vaddr - extent.start);
	id_index_add(&image->locations, hash, location);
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
	.repeat_step = unwind_repeat_cfi,
	.work = native_lines_read_next,
};
