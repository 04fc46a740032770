#include "daemon/resolver/runtimes/jit/nameless_code.h"

/* Code that took the place of listed code has windows of its own, since it has another caveat. */
static uint64_t window_kind(const struct lookup *lookup, struct jit_entry outdated)
{
	return (uint64_t)lookup->mapping->path << 1 | (outdated.table != NULL);
}

static uint32_t path_of_kind(uint64_t kind)
{
	return (uint32_t)(kind >> 1);
}

static struct live_code *make_window(struct nameless_codes *codes, const struct jit_files *files,
				     const struct lookup *lookup, uint64_t start, struct jit_entry outdated)
{
	struct catalog *catalog = &lookup->process->context->catalog;
	const struct mapping *mapping = lookup->mapping;
	const char *path = catalog_text(catalog, mapping->path);
	int error = mapping->image ? mapping->image->error : mapping->error;
	bool is_file = path[0] && error != -ENOEXEC && !starts_with(path, "/memfd:");

	struct live_code *window = xcalloc(1, sizeof(*window));
	window->code = catalog_add_code(catalog, is_file ? base_name(path) : UNKNOWN_NAME,
					catalog_method(catalog, UNKNOWN_NAME, ""), start, NAMELESS_WINDOW_BYTES);
	if (outdated.table)
		window->code->caveat = nameless_reason_of_replacement(lookup->process, outdated.table);
	else if (is_file)
		window->code->caveat = nameless_reason_of_file(catalog, path, error);
	else
		window->code->caveat = nameless_reason_of_unlisted(&codes->reason, lookup->process, files);
	window->code->isa = jit_process_isa(lookup->process);
	live_code_copy(window, lookup->process);
	map_put_pointer(&codes->windows, start, window_kind(lookup, outdated), window);
	return window;
}

uint32_t nameless_code_locate(struct nameless_codes *codes, const struct jit_files *files, const struct lookup *lookup,
			      struct jit_entry outdated)
{
	struct catalog *catalog = &lookup->process->context->catalog;
	uint64_t start = lookup->address / NAMELESS_WINDOW_BYTES * NAMELESS_WINDOW_BYTES;
	struct live_code *window = map_get_pointer(&codes->windows, start, window_kind(lookup, outdated));
	if (!window)
		window = make_window(codes, files, lookup, start, outdated);
	if (live_code_check(window, lookup, true) != LIVE_SAME)
		return jit_in_doubt(lookup->process->context);

	bool is_new = !catalog_has_location(catalog, window->code, lookup->address - start);
	uint32_t location = catalog_location(catalog, window->code, lookup->address - start);
	if (is_new)
		vec_add(&codes->locations,
			{ location, lookup->address, lookup->time_ns, window, outdated,
			  outdated.table ? outdated.table->generation : 0, lookup->mapping->is_shared });
	return location;
}

/* Finds the entry that has appeared for an address since it was sampled. In a file without timestamps it must be the
 * only new one, since with two the sample could belong to either. */
static struct jit_entry find_late_entry(struct jit_files *files, const struct nameless_location *nameless)
{
	struct jit_entry entry = jit_files_find(files, nameless->address, UINT64_MAX, nameless->is_shared),
			 none = { NULL, NO_RANGE };
	if (entry.number >= RANGE_IN_DOUBT)
		return none;
	bool has_outdated =
		entry.table == nameless->outdated.table && entry.table->generation == nameless->outdated_generation;
	uint32_t outdated = has_outdated ? nameless->outdated.number : NO_RANGE;
	if (entry.table->has_timestamps)
		entry.number = jit_table_find(entry.table, nameless->address, nameless->time_ns, UINT32_MAX);
	else if (range_index_find(&entry.table->index, nameless->address, entry.number) != outdated)
		return none;
	return entry.number >= RANGE_IN_DOUBT || entry.number == outdated ? none : entry;
}

/* Fills a named code with bytes from a window, and shrinks it to the part that the window covers. Once the process is
 * gone, the window holds the only copy. */
static void borrow_bytes(struct code *code, const struct code *window)
{
	uint64_t start = MAX(code->address, window->address);
	uint64_t end = MIN(code->address + code->size, window->address + window->data.count);
	if (start >= end)
		return;
	if (start > code->address || end < code->address + code->size) {
		code->entry_distance += (uint32_t)(start - code->address);
		code->layout = code->entry_distance ? HOTASM__CODE__LAYOUT__FRAGMENT : HOTASM__CODE__LAYOUT__ENTERED;
		code->address = start;
		code->size = (uint32_t)(end - start);
	}
	code->is_sampled = true;
	vec_append(&code->data, window->data.items + (start - window->address), end - start);
}

/* Whether the first bytes at an address are the same in a code as they were in the window when it was sampled. */
static bool agrees_with(const struct code *code, const struct code *window, uint64_t address)
{
	size_t in_code = address - code->address, in_window = address - window->address;
	if (in_code >= code->data.count || in_window >= window->data.count)
		return in_window >= window->data.count;
	size_t size = MIN(MIN(code->data.count - in_code, window->data.count - in_window), 8);
	return memcmp(code->data.items + in_code, window->data.items + in_window, size) == 0;
}

/* Returns true if the location now has a name. `borrowed` holds the codes that borrow_bytes() has filled, by the ids of
 * the named code and the window. */
static bool name_late(struct named_codes *named_codes, struct jit_files *files, struct process *process,
		      const struct nameless_location *nameless, struct map *borrowed)
{
	struct catalog *catalog = &process->context->catalog;
	struct jit_entry entry = find_late_entry(files, nameless);
	const struct code *window = catalog->codes.items[catalog->locations.items[nameless->location].code];
	if (!entry.table ||
	    (!entry.table->has_timestamps && !live_code_still_holds(nameless->window, window, nameless->address)))
		return false;
	struct named_code *named = named_code_find(named_codes, process, entry, nameless->address);
	if (!named)
		return false;
	struct range extent = jit_entry_extent(entry, nameless->address);
	if (!named->live.code->is_sampled)
		named_code_copy(named, files, process, entry, nameless->address);

	/* Its samples were counted under no name, so it may be hot. */
	struct code *code = named->live.code;
	live_code_annotate(&named->live, process, DECODING_ALL & ~(unsigned)code->decodings);
	code->decodings = DECODING_ALL;
	if (code->data.count == 0 && window->data.count > 0) {
		struct code *piece = map_get_pointer(borrowed, code->id, window->id);
		if (!piece) {
			piece = catalog_add_code(catalog, JIT_ORIGIN, code->method, extent.start, extent.size);
			piece->layout = code->layout;
			piece->entry_distance = code->entry_distance;
			piece->isa = code->isa;
			borrow_bytes(piece, window);
			map_put_pointer(borrowed, code->id, window->id, piece);
		}
		code = piece;
	}
	if (!agrees_with(code, window, nameless->address))
		return false;
	/* A later sample in the window, which may be of other code, gets a new location and not this name. */
	catalog->locations.items[nameless->location] =
		(struct location){ code->id, (uint32_t)(nameless->address - code->address), 0 };
	return true;
}

void nameless_codes_name_late(struct nameless_codes *codes, struct named_codes *named, struct jit_files *files,
			      struct process *process)
{
	if (codes->locations.count == 0)
		return;
	jit_files_poll(files, process, UINT64_MAX);
	_cleanup_(map_clear) struct map borrowed = { 0 };
	size_t kept = 0;
	vec_foreach(nameless, &codes->locations)
		if (!name_late(named, files, process, nameless, &borrowed))
			codes->locations.items[kept++] = *nameless;
	codes->locations.count = kept;
}

/* Returns false if it has freed the window. */
static bool keep_or_free(struct live_code *window, uint64_t kind, struct marks *marks)
{
	if (!marks_has_code(marks, window->code)) {
		live_code_free(window);
		return false;
	}
	marks_keep_string(marks, path_of_kind(kind));
	return true;
}

void nameless_codes_collect(struct nameless_codes *codes, struct marks *marks)
{
	size_t kept = 0;
	vec_foreach(nameless, &codes->locations) {
		if (!marks->locations[nameless->location])
			continue;
		/* The window's latest version may be another than the location's. */
		marks_keep_code(marks, nameless->window->code);
		codes->locations.items[kept++] = *nameless;
	}
	codes->locations.count = kept;
	map_retain(&codes->windows, keep_or_free(map_slot_pointer(it), it->b, marks));
}

void nameless_codes_clear(struct nameless_codes *codes)
{
	map_foreach(slot, &codes->windows)
		live_code_free(map_slot_pointer(slot));
	nameless_reason_clear(&codes->reason);
	map_clear(&codes->windows);
	vec_free(&codes->locations);
}
