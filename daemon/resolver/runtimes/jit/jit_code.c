#include "daemon/resolver/runtimes/jit/jit_code.h"

#include "common/os/clock.h"
#include "daemon/resolver/runtimes/branch_targets.h"
#include "daemon/resolver/runtimes/jit/jit_files.h"
#include "daemon/resolver/runtimes/jit/jitdump.h"
#include "daemon/resolver/runtimes/live_code.h"
#include "daemon/resolver/runtimes/runtime_hint.h"

#define JIT_ORIGIN "jit"

struct named_code {
	struct live_code live;
	uint32_t name, file_changes; /* the entry's name, as of that many changes to its file */
};

/* A sampled address that may still get a name, since many runtimes write their maps late. */
struct nameless {
	uint32_t location;
	uint64_t address, time_ns;
	struct live_code *window;
	struct jit_entry outdated; /* the entry for what was there before, if any */
	uint32_t outdated_generation;
	bool is_shared;
};

struct jit {
	struct jit_files files;
	struct map named, windows;
	VEC(struct live_code *) all;
	VEC(struct jit_table *) tables; /* every one that `named` has a key for */
	VEC(struct nameless) nameless;
};

static struct jit *jit_of(struct process *process)
{
	void **state = runtime_state(process, &jit_runtime);
	if (!*state)
		*state = xcalloc(1, sizeof(struct jit));
	return *state;
}

static bool is_32_bit(const struct process *process)
{
	return mapping_tree_count(&process->mappings) > 0 &&
	       !mapping_tree_first_ending_after(&process->mappings, 1ULL << 32);
}

static uint32_t in_doubt(struct catalog *catalog)
{
	return catalog_placeholder(
		catalog, UNKNOWN_NAME, UNKNOWN_NAME,
		catalog_caveat(catalog, "code-replaced",
			       "fell at moments when one piece of JIT code was replacing another, so they could belong "
			       "to either. Profile once the program has warmed up."));
}

/* The part of an entry that is kept together with an address. */
static struct range extent_of(struct jit_entry entry, uint64_t address)
{
	struct range range = entry.table->index.ranges.items[entry.number];
	if (range.size > MAX_WHOLE_CODE_BYTES) {
		uint64_t skipped = (address - range.start) / CODE_WINDOW_BYTES * CODE_WINDOW_BYTES;
		range.start += skipped;
		range.size = (uint32_t)MIN(range.size - skipped, CODE_WINDOW_BYTES);
	}
	return range;
}

static struct code *make_code(struct process *process, struct jit_entry entry, struct range extent, const char *name)
{
	struct catalog *catalog = &process->context->catalog;
	struct code *code =
		catalog_add_code(catalog, JIT_ORIGIN, catalog_method(catalog, name[0] ? name : UNKNOWN_NAME, ""),
				 extent.start, extent.size);
	code->entry_distance = (uint32_t)(extent.start - entry.table->index.ranges.items[entry.number].start);
	code->layout = code->entry_distance ? HOTASM__CODE__LAYOUT__FRAGMENT : HOTASM__CODE__LAYOUT__ENTERED;
	code->is_32_bit = is_32_bit(process);
	code->isa = code->is_32_bit ? isa_host_32_bit() : isa_host();
	return code;
}

static uint64_t key_of(struct jit *jit, struct jit_entry entry)
{
	size_t slot = 0;
	while (slot < jit->tables.count && jit->tables.items[slot] != entry.table)
		slot++;
	if (slot == jit->tables.count)
		vec_add(&jit->tables, jit_table_ref(entry.table));
	return (uint64_t)slot << 52 ^ (uint64_t)entry.table->generation << 32 ^ entry.number;
}

/* Returns NULL, and has the file read again, if the entry is no longer what it was. */
static struct named_code *find_named(struct process *process, struct jit_entry entry, uint64_t address)
{
	struct jit *jit = jit_of(process);
	struct range extent = extent_of(entry, address);
	uint64_t key = key_of(jit, entry);
	struct named_code *named = map_get_pointer(&jit->named, key, extent.start);
	if (named && named->file_changes == entry.table->changes)
		return named;

	_cleanup_free_ char *name = entry.table->format->name(entry.table, entry.number);
	uint32_t name_id = name ? catalog_string(&process->context->catalog, name) : 0;
	if (!name || (named && named->name != name_id)) {
		jit_table_restart(entry.table);
		return NULL;
	}
	if (!named) {
		named = xcalloc(1, sizeof(*named));
		named->live.code = make_code(process, entry, extent, name);
		named->name = name_id;
		vec_add(&jit->all, &named->live);
		map_put_pointer(&jit->named, key, extent.start, named);
		if (entry.table->format->add_lines)
			entry.table->format->add_lines(entry.table, entry.number, named->live.code);
	}
	named->file_changes = entry.table->changes;
	return named;
}

/* The bytes first and then the file: a runtime writes its code, then the line, and then runs it. */
static void copy_named(struct process *process, struct jit_entry entry, struct live_code *live, uint64_t address)
{
	struct code *code = live->code;
	uint32_t generation = entry.table->generation;
	live_code_copy(live, process);
	jit_table_poll(entry.table, UINT64_MAX);
	bool is_intact = generation == entry.table->generation;
	bool is_newest = is_intact && range_index_find(&entry.table->index, address, UINT32_MAX) == entry.number;
	if (!is_newest && (entry.table == jit_of(process)->files.tables[JIT_OWN_MAP] ||
			   entry.table == jit_of(process)->files.tables[JIT_OWN_DUMP]))
		code->data.count = 0;
	if (is_intact && entry.table->format->check_bytes)
		entry.table->format->check_bytes(entry.table, entry.number, live);
	if (code->data.count == 0)
		code->caveat = live_code_explain_no_bytes(process->context);
	branch_targets_name_live(process, code, now_ns());
}

static uint32_t explain_file(struct catalog *catalog, const char *path, int error)
{
	if (error == -EBADMSG || error == 0)
		return catalog_caveat(catalog, "no-symbols",
				      "are in %s, which is a damaged ELF file. Rebuild or reinstall it.", path);
	if (error == -ELF_OTHER_MACHINE)
		return catalog_caveat(
			catalog, "no-symbols",
			"are in %s, whose ELF header says that it is for another machine than x86, so its "
			"symbols were not used. List its code in a perf map.",
			path);
	if (error == -EXDEV)
		return catalog_caveat(
			catalog, "no-symbols",
			"are in %s, which lies outside the process's root directory or cannot be read by its "
			"user. Let everyone read it, and use the root daemon.",
			path);
	if (error == -ESTALE || error == -ENOENT || error == -ESRCH)
		return catalog_caveat(catalog, "no-symbols",
				      "are in %s, which was changed or deleted before hotasm could read it. Leave it "
				      "in place during the trial.",
				      path);
	return catalog_caveat(catalog, "no-symbols",
			      "are in %s, which the target's user cannot read (%s). Make it readable.", path,
			      strerror(-error));
}

static uint32_t explain_nameless(const struct lookup *lookup)
{
	struct process *process = lookup->process;
	struct catalog *catalog = &process->context->catalog;
	const struct jit_files *files = &jit_of(process)->files;
	const struct jit_table *table =
		files->tables[JIT_OWN_MAP] ? files->tables[JIT_OWN_MAP] : files->tables[JIT_OWN_DUMP];
	const char *name = catalog_text(catalog, process->name);
	if (table && table->consumed < (uint64_t)table->status.st_size && !table->is_full)
		return catalog_caveat(catalog, "no-perf-map",
				      "are in JIT code of %s that %s does not list, and its last entry is unfinished "
				      "or lacks its newline. "
				      "Have the runtime flush the file, or stop the trial after it has exited.",
				      name, table->path);
	if (table)
		return catalog_caveat(catalog, "no-perf-map", "are in JIT code of %s that %s does not list. %s", name,
				      table->path, runtime_hint(process));
	return catalog_caveat(catalog, "no-perf-map", "are in JIT code of %s, which has no perf map. %s", name,
			      runtime_hint(process));
}

static struct live_code *make_window(const struct lookup *lookup, uint64_t start)
{
	struct catalog *catalog = &lookup->process->context->catalog;
	const struct mapping *mapping = lookup->mapping;
	const char *path = catalog_text(catalog, mapping->path);
	int error = mapping->image ? mapping->image->error : mapping->error;
	bool is_file = path[0] && error != -ENOEXEC && !starts_with(path, "/memfd:");

	struct live_code *window = xcalloc(1, sizeof(*window));
	window->code = catalog_add_code(catalog, is_file ? base_name(path) : UNKNOWN_NAME,
					catalog_method(catalog, UNKNOWN_NAME, ""), start, NAMELESS_WINDOW_BYTES);
	window->code->caveat = is_file ? explain_file(catalog, path, error) : explain_nameless(lookup);
	window->code->is_32_bit = is_32_bit(lookup->process);
	window->code->isa = window->code->is_32_bit ? isa_host_32_bit() : isa_host();
	live_code_copy(window, lookup->process);
	vec_add(&jit_of(lookup->process)->all, window);
	map_put_pointer(&jit_of(lookup->process)->windows, start, mapping->path, window);
	return window;
}

static uint32_t locate_nameless(const struct lookup *lookup, struct jit_entry outdated)
{
	struct catalog *catalog = &lookup->process->context->catalog;
	struct jit *jit = jit_of(lookup->process);
	uint64_t start = lookup->address / NAMELESS_WINDOW_BYTES * NAMELESS_WINDOW_BYTES;
	struct live_code *window = map_get_pointer(&jit->windows, start, lookup->mapping->path);
	if (!window)
		window = make_window(lookup, start);
	if (live_code_check(window, lookup, true) != LIVE_SAME)
		return in_doubt(catalog);

	size_t known = catalog->locations.count;
	uint32_t location = catalog_location(catalog, window->code, lookup->address - start);
	if (location >= known)
		vec_add(&jit->nameless,
			{ location, lookup->address, lookup->time_ns, window, outdated,
			  outdated.table ? outdated.table->generation : 0, lookup->mapping->is_shared });
	return location;
}

static uint32_t locate(const struct lookup *lookup)
{
	struct process *process = lookup->process;
	struct catalog *catalog = &process->context->catalog;
	struct jit *jit = jit_of(process);
	jit_files_poll(&jit->files, process, lookup->time_ns);
	struct jit_entry entry =
		jit_files_find(&jit->files, lookup->address, lookup->time_ns, lookup->mapping->is_shared);
	struct jit_table *dump = jit->files.tables[JIT_OWN_DUMP];
	if (entry.number == NO_RANGE && dump) {
		jitdump_read_pending(dump, process, lookup->time_ns);
		entry = jit_files_find(&jit->files, lookup->address, lookup->time_ns, lookup->mapping->is_shared);
	}
	if (entry.number == NO_RANGE)
		return locate_nameless(lookup, entry);
	struct named_code *named = entry.number == RANGE_IN_DOUBT ? NULL : find_named(process, entry, lookup->address);
	if (!named)
		return in_doubt(catalog);

	struct live_code *live = &named->live;
	if (!lookup->is_caller && !live->code->is_sampled)
		copy_named(process, entry, live, lookup->address);
	enum live_verdict verdict =
		lookup->is_caller && !live->is_replaced ? LIVE_SAME : live_code_check(live, lookup, false);
	if (verdict == LIVE_SAME)
		return catalog_location(catalog, live->code, lookup->address - live->code->address);
	if (verdict == LIVE_REPLACED && dump)
		jitdump_read_pending(dump, process, lookup->time_ns);
	return verdict == LIVE_REPLACED ? locate_nameless(lookup, entry) : in_doubt(catalog);
}

static char *name(const struct lookup *lookup)
{
	if (!*runtime_state(lookup->process, &jit_runtime))
		return NULL;
	struct jit_entry entry = jit_files_find(&jit_of(lookup->process)->files, lookup->address, lookup->time_ns,
						lookup->mapping->is_shared);
	char *text = entry.number < RANGE_IN_DOUBT ? entry.table->format->name(entry.table, entry.number) : NULL;
	return text ? name_with_offset(text, lookup->address - entry.table->index.ranges.items[entry.number].start)
		    : NULL;
}

/* The one entry that has come for an address since it was sampled. With two, the sample could be of either. */
static struct jit_entry find_late_entry(struct jit *jit, const struct nameless *nameless)
{
	struct jit_entry entry = jit_files_find(&jit->files, nameless->address, UINT64_MAX, nameless->is_shared),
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

/* For a process that is gone, all that is left of its code is what the window holds. */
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

static bool agrees_with(const struct code *code, const struct code *window, uint64_t address)
{
	size_t in_code = address - code->address, in_window = address - window->address;
	if (in_code >= code->data.count || in_window >= window->data.count)
		return in_window >= window->data.count;
	size_t size = MIN(MIN(code->data.count - in_code, window->data.count - in_window), 8);
	return memcmp(code->data.items + in_code, window->data.items + in_window, size) == 0;
}

static bool name_late(struct process *process, const struct nameless *nameless, struct map *borrowed)
{
	struct catalog *catalog = &process->context->catalog;
	struct jit_entry entry = find_late_entry(jit_of(process), nameless);
	const struct code *window = catalog->codes.items[catalog->locations.items[nameless->location].code];
	if (!entry.table ||
	    (!entry.table->has_timestamps && !live_code_still_holds(nameless->window, window, nameless->address)))
		return false;
	struct named_code *named = find_named(process, entry, nameless->address);
	if (!named)
		return false;
	struct range extent = extent_of(entry, nameless->address);
	if (!named->live.code->is_sampled)
		copy_named(process, entry, &named->live, nameless->address);

	struct code *code = named->live.code;
	if (code->data.count == 0 && window->data.count > 0) {
		struct code *piece = map_get_pointer(borrowed, code->id, window->id);
		if (!piece) {
			piece = catalog_add_code(catalog, JIT_ORIGIN, code->method, extent.start, extent.size);
			piece->layout = code->layout;
			piece->entry_distance = code->entry_distance;
			piece->isa = code->isa;
			piece->is_32_bit = code->is_32_bit;
			borrow_bytes(piece, window);
			map_put_pointer(borrowed, code->id, window->id, piece);
		}
		code = piece;
	}
	if (!agrees_with(code, window, nameless->address))
		return false;
	catalog->locations.items[nameless->location] =
		(struct location){ code->id, (uint32_t)(nameless->address - code->address), 0 };
	/* Later samples of what is there next must not follow this location to its new name. */
	map_put(&catalog->location_ids, window->id, nameless->address - window->address, 0);
	return true;
}

static void flush(struct process *process)
{
	struct jit *jit = *runtime_state(process, &jit_runtime);
	if (!jit || jit->nameless.count == 0)
		return;
	jit_files_poll(&jit->files, process, UINT64_MAX);
	_cleanup_(map_clear) struct map borrowed = { 0 };
	size_t kept = 0;
	vec_foreach(nameless, &jit->nameless)
		if (!name_late(process, nameless, &borrowed))
			jit->nameless.items[kept++] = *nameless;
	jit->nameless.count = kept;
}

static void notice_mapping(struct process *process, const struct mapping *mapping)
{
	if (jitdump_is_name(catalog_text(&process->context->catalog, mapping->path)))
		jit_files_add_dump(&jit_of(process)->files, process, mapping);
}

static void inherit(struct process *child, struct process *parent)
{
	if (!parent->has_jit_memory)
		return;
	jit_files_poll(&jit_of(parent)->files, parent, UINT64_MAX);
	jit_files_inherit(&jit_of(child)->files, &jit_of(parent)->files);
}

static void forget(struct process *process)
{
	_cleanup_free_ struct jit *jit = take_ptr(*runtime_state(process, &jit_runtime));
	if (!jit)
		return;
	vec_foreach(live, &jit->all)
		live_code_free(*live);
	vec_foreach(table, &jit->tables)
		jit_table_unref(*table);
	jit_files_clear(&jit->files);
	map_clear(&jit->named);
	map_clear(&jit->windows);
	vec_free(&jit->all);
	vec_free(&jit->tables);
	vec_free(&jit->nameless);
}

const struct runtime jit_runtime = { .locate = locate,
				     .name = name,
				     .notice_mapping = notice_mapping,
				     .inherit = inherit,
				     .flush = flush,
				     .forget = forget };
