#include "daemon/resolver/runtimes/jit/named_code.h"

const struct isa *jit_process_isa(const struct process *process)
{
	bool is_32_bit = mapping_tree_count(&process->mappings) > 0 &&
			 !mapping_tree_first_ending_after(&process->mappings, 1ULL << 32);
	return is_32_bit ? isa_host_32_bit() : isa_host();
}

uint32_t jit_in_doubt(struct resolver_context *context)
{
	struct catalog *catalog = &context->catalog;
	context->late_jit_samples++;
	return catalog_placeholder(
		catalog, UNKNOWN_NAME, UNKNOWN_NAME,
		catalog_caveat(catalog, "code-replaced",
			       "fell at moments when one piece of JIT code was replacing another, so they could belong "
			       "to either. If the program stops compiling once it has warmed up, profile it then."));
}

struct range jit_entry_extent(struct jit_entry entry, uint64_t address)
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
	code->isa = jit_process_isa(process);
	return code;
}

/* Identifies an entry by its table, the table's generation and its number. */
static uint64_t key_of(struct named_codes *codes, struct jit_entry entry)
{
	size_t slot = 0;
	while (slot < codes->tables.count && codes->tables.items[slot] != entry.table)
		slot++;
	if (slot == codes->tables.count)
		vec_add(&codes->tables, jit_table_ref(entry.table));
	return (uint64_t)slot << 52 ^ (uint64_t)entry.table->generation << 32 ^ entry.number;
}

struct named_code *named_code_find(struct named_codes *codes, struct process *process, struct jit_entry entry,
				   uint64_t address)
{
	struct range extent = jit_entry_extent(entry, address);
	uint64_t key = key_of(codes, entry);
	struct named_code *named = map_get_pointer(&codes->by_entry, key, extent.start);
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
		map_put_pointer(&codes->by_entry, key, extent.start, named);
		if (entry.table->format->add_lines)
			entry.table->format->add_lines(entry.table, entry.number, named->live.code);
	}
	named->file_changes = entry.table->changes;
	return named;
}

/* The bytes are copied before the file is polled. A JIT compiler writes its code, then the entry, and then runs the
 * code; so if the poll finds a newer entry for the address, the bytes may be that entry's, and are dropped. */
void named_code_copy(struct named_code *named, const struct jit_files *files, struct process *process,
		     struct jit_entry entry, uint64_t address)
{
	struct live_code *live = &named->live;
	struct code *code = live->code;
	uint32_t generation = entry.table->generation;
	live_code_copy(live, process);
	jit_table_poll(entry.table, UINT64_MAX);
	bool is_intact = generation == entry.table->generation;
	bool is_newest = is_intact && range_index_find(&entry.table->index, address, UINT32_MAX) == entry.number;
	if (!is_newest && (entry.table == files->tables[JIT_OWN_MAP] || entry.table == files->tables[JIT_OWN_DUMP]))
		code->data.count = 0;
	if (is_intact && entry.table->format->check_bytes)
		entry.table->format->check_bytes(entry.table, entry.number, live);
	if (code->data.count > 0)
		return;
	code->caveat = live_code_explain_no_bytes(process);
	process->context->late_jit_samples += process->memory_fd >= 0;
}

/* Returns false if it has freed the code. */
static bool keep_or_free(struct named_code *named, struct marks *marks)
{
	/* Nothing else records that the entry's name does not belong to what is at its address now. */
	if (named->live.is_replaced)
		marks_keep_code(marks, named->live.code);
	if (!marks_has_code(marks, named->live.code)) {
		live_code_free(&named->live);
		return false;
	}
	marks_keep_string(marks, named->name);
	return true;
}

void named_codes_collect(struct named_codes *codes, struct marks *marks)
{
	map_retain(&codes->by_entry, keep_or_free(map_slot_pointer(it), marks));
}

void named_codes_clear(struct named_codes *codes)
{
	map_foreach(slot, &codes->by_entry)
		live_code_free(map_slot_pointer(slot));
	vec_foreach(table, &codes->tables)
		jit_table_unref(*table);
	map_clear(&codes->by_entry);
	vec_free(&codes->tables);
}
