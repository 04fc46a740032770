#include "daemon/resolver/symbolizer/renaming.h"

#include "common/framing.h"
#include "common/profile_check.h"
#include "common/symbolizer_messages.h"
#include "daemon/resolver/profile/writer/profile_writer.h"
#include "daemon/resolver/runtimes/branch_targets.h"
#include "daemon/resolver/runtimes/runtime.h"
#include "daemon/resolver/symbolizer/symbol_methods.h"
#include "elf/dwarf_lines.h"
#include "elf/symbols.h"
#include "elf/variables/variable_notes.h"

struct renaming {
	const Hotasm__Profile *old;
	const struct elf_file *file;
	struct debug_info *info;
	struct cfi_table *cfi;
	struct symbols symbols;
	struct catalog catalog;
	struct symbol_methods methods;
	struct map codes; /* struct code, by the old code's index and the symbol that it was cut to, or NULL */
};

/* A code of the new catalog, and the old one that it is, or is a part of. */
struct piece {
	struct renaming *renaming;
	const Hotasm__Code *old;
	struct code *code;
	uint32_t start; /* its offset in the old one */
};

/* Interns the old rows in their order. Each keeps its index: a resolver writes no row twice but for
 * the strings, where the details of cold code repeat, and a repeat gets a row that no search finds. */
static bool load_names(struct catalog *catalog, const Hotasm__Profile *old)
{
	struct cursor strings = cursor_of(old->strings.data, old->strings.len);
	const char *text;
	for (uint32_t i = 0; cursor_string(&strings, &text) == 0; i++) {
		if (string_table_add(&catalog->strings, text) == i)
			continue;
		if (string_table_count(&catalog->strings) != i)
			return false;
		vec_add(&catalog->strings.strings, xstrdup(text));
	}
	for (size_t i = 1; i < old->n_method_names; i++)
		if (catalog_method(catalog, catalog_text(catalog, old->method_names[i]),
				   catalog_text(catalog, old->method_signatures[i])) != i)
			return false;
	for (size_t i = 1; i < old->n_caveats; i++)
		if (catalog_caveat(catalog, catalog_text(catalog, old->caveats[i]->code), "%s",
				   catalog_text(catalog, old->caveats[i]->message)) != i)
			return false;
	for (size_t i = 1; i < old->n_frame_methods; i++) {
		struct inline_frame frame = { old->frame_methods[i], old->frame_files[i], old->frame_lines[i],
					      old->frame_bytecodes[i], .parent = old->frame_parents[i] };
		frame.operation = old->n_frame_operations ? old->frame_operations[i] : 0;
		if (catalog_copy_frame(catalog, frame) != i)
			return false;
	}
	return true;
}

static const char *method_name(const struct catalog *catalog, uint32_t method)
{
	return catalog_text(catalog, catalog->methods.items[method].first);
}

static bool is_of_file(const struct renaming *renaming, const Hotasm__Code *old)
{
	return old->size > 0 && old->file_address <= UINT64_MAX - old->size && old->build_id != 0 &&
	       streq(catalog_text(&renaming->catalog, old->build_id), renaming->file->build_id);
}

static bool is_nameless(const struct catalog *catalog, const Hotasm__Code *old)
{
	return is_offset_name(method_name(catalog, old->method), catalog_text(catalog, old->source));
}

/* Copies `size` bytes of the old code, from piece->start on, without the names of its branch targets. */
static struct code *copy_code(const struct piece *piece, uint32_t size)
{
	const Hotasm__Code *old = piece->old;
	uint32_t start = piece->start;
	struct code *code = catalog_add_code(&piece->renaming->catalog, "", old->method, old->address + start, size);
	code->origin = old->source;
	code->detail = old->detail;
	code->path = old->path;
	code->build_id = old->build_id;
	code->caveat = old->caveat;
	code->file_address = old->file_address + start;
	code->file_offset = old->file_offset + start;
	code->entry_distance = old->entry_distance;
	code->layout = old->layout;
	code->isa = isa_of_profile(old->machine, old->is_32_bit);
	code->has_approximate_lines = old->has_approximate_lines;
	code->is_sampled = old->data.len > 0 || old->n_line_offsets > 0 || old->n_comment_offsets > 0 ||
			   old->n_target_offsets > 0 || old->n_allocation_offsets > 0;

	/* The last piece also gets the bytes that finish the last instruction. */
	size_t end = start + size == old->size ? old->data.len : MIN(old->data.len, (size_t)start + size);
	if (start < end)
		vec_append(&code->data, old->data.data + start, end - start);
	size_t below = partition_point(old->line_offsets, old->n_line_offsets, *it <= start);
	for (size_t i = below ? below - 1 : 0; i < old->n_line_offsets && old->line_offsets[i] < start + size; i++)
		code_add_line(code, MAX(old->line_offsets[i], start) - start, old->line_frames[i]);
	for (size_t i = 0; i < old->n_comment_offsets; i++)
		if (old->comment_offsets[i] - start < size)
			vec_add(&code->comments, { old->comment_offsets[i] - start, old->comment_texts[i] });
	for (size_t i = 0; i < old->n_note_offsets; i++)
		if (old->note_offsets[i] - start < size)
			vec_add(&code->operand_notes, { old->note_offsets[i] - start, old->note_texts[i] });
	/* Only JIT code has these, and it is never cut into pieces. */
	code->decompiles = old->decompiles;
	code->recompiles = old->recompiles;
	for (size_t i = 0; i < old->n_allocation_offsets; i++)
		vec_add(&code->allocations, { old->allocation_offsets[i], old->allocation_classes[i] });
	for (size_t i = 0; i < old->n_trap_reasons; i++)
		vec_add(&code->traps, { old->trap_reasons[i], old->trap_counts[i] });
	return code;
}

/* The symbol of a vaddr in nameless code. One without a size names the code up to the next symbol, but only within
 * that code, since the recording has cut it where other functions were known to start. */
static const struct symbol *find_symbol(const struct symbols *symbols, const Hotasm__Code *old, uint64_t vaddr)
{
	const struct symbol *symbol = symbols_find(symbols, vaddr);
	if (symbol)
		return symbol;
	uint64_t start = old->file_address, end = start + old->size;
	symbols_narrow_to_gap(symbols, vaddr, &start, &end);
	symbol = symbols_find(symbols, start);
	return symbol && symbol->size == 0 ? symbol : NULL;
}

static void cut_to_symbol(struct piece *piece, const struct symbol *symbol)
{
	const Hotasm__Code *old = piece->old;
	uint64_t start = MAX(symbol->start, old->file_address);
	uint64_t end = old->file_address + old->size;
	if (symbol->size > 0)
		end = MIN(end, symbol->start + symbol->size);
	else
		symbols_narrow_to_gap(&piece->renaming->symbols, start, &start, &end);
	piece->start = (uint32_t)(start - old->file_address);
	struct code *code = piece->code = copy_code(piece, (uint32_t)(end - start));
	code->method = symbol_methods_get(&piece->renaming->methods, symbol);
	code->entry_distance = (uint32_t)(start - symbol->start);
	bool is_part = code->entry_distance > 0 || old->cut_from != 0;
	code->layout = is_part ? HOTASM__CODE__LAYOUT__FRAGMENT : HOTASM__CODE__LAYOUT__COMPILED;
	code->caveat = 0;
}

/* A name from the recording wins unless it is only an offset, since a debug file does not tell of PLT stubs. */
static char *name_target(void *context, int64_t offset)
{
	const struct piece *piece = context;
	const struct catalog *catalog = &piece->renaming->catalog;
	const Hotasm__Code *old = piece->old;
	int64_t old_offset = (int64_t)((uint64_t)offset + piece->start);
	/* A window's targets are named by the code that it was cut from, until it has had symbols added. */
	if (old->cut_from && old->n_target_offsets == 0) {
		old = piece->renaming->old->codes[old->cut_from - 1];
		old_offset = (int64_t)(piece->code->file_address + (uint64_t)offset - old->file_address);
	}
	size_t index = partition_point(old->target_offsets, old->n_target_offsets, *it < old_offset);
	bool was_named = index < old->n_target_offsets && old->target_offsets[index] == old_offset;
	const char *old_name = was_named ? catalog_text(catalog, old->target_names[index]) : NULL;
	if (was_named && !is_offset_name(old_name, catalog_text(catalog, old->source)))
		return xstrdup(old_name);

	uint64_t vaddr = piece->code->file_address + (uint64_t)offset;
	const struct symbol *symbol = symbols_find(&piece->renaming->symbols, vaddr);
	if (symbol)
		return name_with_offset(symbol_display_name(symbol), vaddr - symbol->start);
	return was_named ? xstrdup(old_name) : NULL;
}

static uint32_t intern_function(void *context, const char *name, const char *signature)
{
	const struct piece *piece = context;
	return catalog_method(&piece->renaming->catalog, name ? name : UNKNOWN_NAME, signature);
}

static uint32_t intern_file(void *context, const char *path)
{
	const struct piece *piece = context;
	return catalog_string(&piece->renaming->catalog, path);
}

static uint32_t intern_frame(void *context, uint32_t function, uint32_t file, uint32_t line, uint32_t caller)
{
	const struct piece *piece = context;
	return catalog_frame(&piece->renaming->catalog, (struct inline_frame){ function, file, line, -1, caller });
}

static void add_line(void *context, uint32_t offset, uint32_t frame)
{
	const struct piece *piece = context;
	code_add_line(piece->code, offset, frame);
}

static void read_lines(struct piece *piece, bool has_name)
{
	const struct code *code = piece->code;
	const char *name = has_name ? method_name(&piece->renaming->catalog, code->method) : NULL;
	struct line_query query = { code->file_address, code->size, code->method, name };
	struct line_sink sink = { piece, intern_function, intern_file, intern_frame, add_line };
	dwarf_lines_read(piece->renaming->info, &query, &sink);
}

static void add_note(void *context, uint32_t offset, const char *text)
{
	const struct piece *piece = context;
	vec_add(&piece->code->operand_notes, { offset, catalog_string(&piece->renaming->catalog, text) });
}

static void read_variables(struct piece *piece)
{
	const struct code *code = piece->code;
	if (code->data.count == 0)
		return;
	struct variable_query query = { .code = { code->file_address, code->size },
					.isa = code->isa,
					.bytes = cursor_of(code->data.items, code->data.count),
					.cfi = piece->renaming->cfi,
					.add_note = add_note,
					.context = piece };
	variable_notes_read(piece->renaming->info, &query);
}

/* The recording's caveat advises to get the symbols, which has now been done. */
static void revise_caveat(const struct piece *piece, bool has_name)
{
	struct catalog *catalog = &piece->renaming->catalog;
	struct code *code = piece->code;
	const char *kind = catalog_text(catalog, catalog->caveats.items[code->caveat].first);
	const char *path = catalog_text(catalog, code->path);
	bool has_lines = code->line_offsets.count > 0;
	if (!has_name && code->caveat != 0)
		code->caveat = catalog_caveat(
			catalog, "no-symbols",
			"are in parts of %s that its symbol file does not name, and are named by their offsets.", path);
	else if (has_lines && streq(kind, "no-lines"))
		code->caveat = 0;
	else if (!has_lines && code->method != piece->old->method)
		code->caveat = catalog_caveat(
			catalog, "no-lines", "are in parts of %s for which its symbol file has no source lines.", path);
}

static struct code *make_code(struct renaming *renaming, const Hotasm__Code *old, const struct symbol *symbol)
{
	struct piece piece = { renaming, old };
	if (symbol)
		cut_to_symbol(&piece, symbol);
	else
		piece.code = copy_code(&piece, old->size);
	if (!is_of_file(renaming, old)) {
		for (size_t i = 0; i < old->n_target_offsets; i++)
			vec_add(&piece.code->branch_targets, { old->target_offsets[i], old->target_names[i] });
		return piece.code;
	}
	branch_targets_name(&renaming->catalog, piece.code, name_target, &piece);
	bool has_name = symbol || !is_nameless(&renaming->catalog, old);
	if (renaming->info && piece.code->line_offsets.count == 0) {
		read_lines(&piece, has_name);
		read_variables(&piece);
	}
	revise_caveat(&piece, has_name);
	return piece.code;
}

/* The symbol that gives a location a new name, or NULL. */
static const struct symbol *symbol_of_location(const struct renaming *renaming, size_t index)
{
	const Hotasm__Code *old = renaming->old->codes[renaming->old->location_codes[index]];
	if (!is_of_file(renaming, old) || !is_nameless(&renaming->catalog, old))
		return NULL;
	return find_symbol(&renaming->symbols, old, old->file_address + renaming->old->location_offsets[index]);
}

static struct code *find_code(struct renaming *renaming, uint32_t old_id, const struct symbol *symbol)
{
	struct code *code = map_get_pointer(&renaming->codes, old_id, (uintptr_t)symbol);
	if (!code) {
		code = make_code(renaming, renaming->old->codes[old_id], symbol);
		map_put_pointer(&renaming->codes, old_id, (uintptr_t)symbol, code);
	}
	return code;
}

static void move_location(struct renaming *renaming, size_t index)
{
	uint32_t old_id = renaming->old->location_codes[index];
	const Hotasm__Code *old = renaming->old->codes[old_id];
	uint64_t vaddr = old->file_address + renaming->old->location_offsets[index];
	const struct symbol *symbol = symbol_of_location(renaming, index);
	/* The code that a window was cut from must come before it. */
	uint32_t cut_from = old->cut_from ? find_code(renaming, old->cut_from - 1, NULL)->id + 1 : 0;
	struct code *code = find_code(renaming, old_id, symbol);
	code->cut_from = cut_from;
	/* Without a frame of its own, a location gets that of its code's new lines. */
	uint32_t frame = symbol ? 0 : renaming->old->location_frames[index];
	vec_add(&renaming->catalog.locations, { code->id, (uint32_t)(vaddr - code->file_address), frame });
}

void renaming_run(struct cursor tables, const struct elf_file *file, struct debug_info *info, byte_vec *out)
{
	_cleanup_(message_freep) Hotasm__Profile *old = hotasm__profile__unpack(NULL, tables.left, tables.at);
	if (!old || profile_check(old, 0))
		return;
	struct renaming renaming = { old, file, info, cfi_table_new(file) };
	catalog_init(&renaming.catalog, MAX_PROFILE_BYTES);
	if (load_names(&renaming.catalog, old)) {
		renaming.catalog.max_name_bytes = DEFAULT_NAME_BYTES;
		symbols_add_file(&renaming.symbols, file, file);
		symbols_sort(&renaming.symbols);
		renaming.methods = (struct symbol_methods){ &renaming.catalog, file };
		for (size_t i = 0; i < old->n_location_codes; i++)
			symbol_methods_add(&renaming.methods, symbol_of_location(&renaming, i));
		for (size_t i = 0; i < old->n_location_codes; i++)
			move_location(&renaming, i);
		profile_write_catalog(&renaming.catalog, out);
	}
	vec_free(&renaming.symbols.all);
	symbol_methods_clear(&renaming.methods);
	map_clear(&renaming.codes);
	cfi_table_free(renaming.cfi);
	catalog_clear(&renaming.catalog);
}
