#include "daemon/resolver/runtimes/v8/wasm.h"

#include "common/bounds.h"
#include "daemon/resolver/runtimes/live_code.h"
#include "daemon/resolver/runtimes/v8/builtins.h"
#include "daemon/resolver/runtimes/v8/stacks/cpu.h"

#define WASM_ORIGIN "wasm"
#define WASM_NAME "(WebAssembly)"
#define NO_TABLE 1

#define FAR_SLOT_BYTES 16
#define BUILTIN_SLOTS_BYTES (4 * KIB) /* those of the builtins come first */
/* The table follows one with 5 to 8 bytes for each of the module's functions. */
#define MAX_TABLE_OFFSET MIB
#define MAX_SPACE_BYTES (1024 * MIB)
#define MAX_SEARCHED_MAPPINGS 256
#define SEARCHED_CODE_BYTES (64 * KIB)

static uint64_t search_for_table(struct image *image, const struct lookup *lookup, const struct mapping *mapping)
{
	size_t size = MIN(mapping->end - mapping->start, MAX_TABLE_OFFSET);
	_cleanup_free_ uint8_t *bytes = xreallocarray(NULL, size, 1);
	size = process_read_some(lookup->process, mapping->start, bytes, size);
	const uint8_t *slot = memmem(bytes, size, v8_far_jump, sizeof(v8_far_jump));
	struct lookup target = { lookup->process };
	if (!slot || cursor_peek(cursor_of(bytes, size), (size_t)(slot - bytes) + 8, &target.address) < 0)
		return NO_TABLE;
	struct builtin_site site;
	target.mapping = process_mapping(lookup->process, target.address);
	if (!target.mapping || !builtins_find(image, &target, &site) || site.offset != 0)
		return NO_TABLE;
	return mapping->start + (uint64_t)(slot - bytes);
}

static uint64_t table_in(struct wasm_code *wasm, struct image *image, const struct lookup *lookup,
			 const struct mapping *mapping)
{
	if (mapping->path)
		return NO_TABLE;
	uint64_t table = map_get(&wasm->tables, mapping->start, 0);
	if (table == 0) {
		table = search_for_table(image, lookup, mapping);
		map_put(&wasm->tables, mapping->start, 0, table);
	}
	return table;
}

/* Whether the code around the address calls a builtin through a table, as nearly every function does. */
static bool calls_through(const struct lookup *lookup, uint64_t table)
{
	uint64_t start = lookup->address - MIN(lookup->address - lookup->mapping->start, SEARCHED_CODE_BYTES / 2);
	size_t size = MIN(lookup->mapping->end - start, SEARCHED_CODE_BYTES);
	_cleanup_free_ uint8_t *bytes = xreallocarray(NULL, size, 1);
	struct cursor code = cursor_of(bytes, process_read_some(lookup->process, start, bytes, size));
	_cleanup_vec_ u64_vec targets = { 0 };
	isa_host()->find_call_targets(code, start, table, table + BUILTIN_SLOTS_BYTES, &targets);
	vec_foreach(target, &targets)
		if ((*target - table) % FAR_SLOT_BYTES == 0)
			return true;
	return false;
}

/* V8 gives back the pages of freed code, which splits a space into several mappings. */
static bool is_in_space(struct wasm_code *wasm, struct image *image, const struct lookup *lookup)
{
	if (table_in(wasm, image, lookup, lookup->mapping) != NO_TABLE)
		return true;
	const struct mapping_tree *mappings = &lookup->process->mappings;
	uint64_t from = lookup->address - MIN(lookup->address, MAX_SPACE_BYTES), nearest = NO_TABLE;
	for (int i = 0; i < MAX_SEARCHED_MAPPINGS; i++) {
		const struct mapping *mapping = mapping_tree_first_ending_after(mappings, from);
		if (!mapping || mapping->start >= lookup->mapping->start)
			break;
		uint64_t table = table_in(wasm, image, lookup, mapping);
		nearest = MAX(nearest, table);
		from = mapping->end;
	}
	return nearest != NO_TABLE && calls_through(lookup, nearest);
}

static struct live_code *add_window(struct wasm_code *wasm, struct catalog *catalog, uint64_t start)
{
	struct live_code *window = xcalloc(1, sizeof(*window));
	window->code = catalog_add_code(catalog, WASM_ORIGIN, catalog_method(catalog, WASM_NAME, ""), start,
					NAMELESS_WINDOW_BYTES);
	window->code->layout = HOTASM__CODE__LAYOUT__FRAGMENT;
	window->code->caveat = catalog_caveat(catalog, "wasm-unnamed",
					      "are in WebAssembly, whose functions have names only if Node is started "
					      "with --perf-basic-prof.");
	map_put_pointer(&wasm->windows, start, 0, window);
	return window;
}

uint32_t wasm_locate(struct wasm_code *wasm, struct image *image, const struct lookup *lookup)
{
	struct catalog *catalog = &lookup->process->context->catalog;
	uint64_t start = lookup->address / NAMELESS_WINDOW_BYTES * NAMELESS_WINDOW_BYTES;
	if (lookup->mapping->path || map_get(&wasm->refused, start, 0))
		return NO_LOCATION;
	struct live_code *window = map_get_pointer(&wasm->windows, start, 0);
	if (!window && !is_in_space(wasm, image, lookup)) {
		map_put(&wasm->refused, start, 0, true);
		return NO_LOCATION;
	}
	if (!window)
		window = add_window(wasm, catalog, start);
	if (!lookup->is_caller && !window->code->is_sampled)
		live_code_copy(window, lookup->process);
	/* Whichever bytes ran, they were WebAssembly. */
	if (!lookup->is_caller && live_code_check(window, lookup, true) != LIVE_SAME)
		return catalog_placeholder(catalog, WASM_ORIGIN, WASM_NAME, window->code->caveat);
	return catalog_location(catalog, window->code, lookup->address - start);
}

void wasm_notice_mapping(struct wasm_code *wasm, const struct mapping *mapping)
{
	map_put(&wasm->tables, mapping->start, 0, 0);
	map_clear(&wasm->refused);
}

/* Returns false if it has freed the window. */
static bool keep_or_free(struct live_code *window, const struct marks *marks)
{
	if (marks_has_code(marks, window->code))
		return true;
	live_code_free(window);
	return false;
}

void wasm_collect(struct wasm_code *wasm, const struct marks *marks)
{
	map_retain(&wasm->windows, keep_or_free(map_slot_pointer(it), marks));
	map_clear(&wasm->tables);
	map_clear(&wasm->refused);
}

void wasm_clear(struct wasm_code *wasm)
{
	map_foreach(slot, &wasm->windows)
		live_code_free(map_slot_pointer(slot));
	map_clear(&wasm->windows);
	map_clear(&wasm->tables);
	map_clear(&wasm->refused);
}
