#include "daemon/resolver/sources.h"

#include "common/disasm.h"

/* The last one takes whatever the others leave. */
static const struct code_source *const sources[] = { &elf_source, &hotspot_source, &jit_source };

#define tell_sources(operation, ...) \
	for (size_t i = 0; i < ARRAY_SIZE(sources); i++) \
		if (sources[i]->operation) \
	sources[i]->operation(__VA_ARGS__)

uint32_t sources_unmapped(struct catalog *catalog)
{
	return catalog_placeholder(
		catalog, UNKNOWN_NAME, UNKNOWN_NAME,
		catalog_caveat(catalog, "unknown-mapping",
			       "were at addresses where hotasm could not be sure what was mapped: the "
			       "process changed or ended before its mappings could be read. Start it with \"hotasmctl "
			       "run\"."));
}

uint32_t sources_locate(struct process *process, uint64_t address, uint64_t time_ns, bool is_caller)
{
	struct lookup lookup = { process, process_mapping(process, address), address, time_ns, is_caller };
	for (size_t i = 0; i < ARRAY_SIZE(sources) && lookup.mapping; i++) {
		uint32_t location = sources[i]->locate(&lookup);
		if (location != NO_LOCATION)
			return location;
	}
	return sources_unmapped(&process->workspace->catalog);
}

char *sources_name(struct process *process, uint64_t address, uint64_t time_ns)
{
	struct lookup lookup = { process, process_mapping(process, address), address, time_ns, true };
	for (size_t i = 0; i < ARRAY_SIZE(sources) && lookup.mapping; i++) {
		char *name = sources[i]->name(&lookup);
		if (name)
			return name;
	}
	return NULL;
}

void sources_notice_mapping(struct process *process, const struct mapping *mapping)
{
	tell_sources(notice_mapping, process, mapping);
}

void sources_inherit(struct process *child, struct process *parent)
{
	tell_sources(inherit, child, parent);
}

void sources_settle(struct process *process)
{
	tell_sources(settle, process);
}

void sources_forget(struct process *process)
{
	tell_sources(forget, process);
}

char *name_with_offset(char *name, uint64_t offset)
{
	_cleanup_free_ char *bare = name;
	return offset ? xasprintf("%s+0x%" PRIx64, bare, offset) : take_ptr(bare);
}

void code_name_targets(struct catalog *catalog, struct code *code, char *(*name)(void *context, int64_t offset),
		       void *context)
{
	/* Out of step, this finds addresses that the report will never ask about, which does no harm. */
	_cleanup_vec_ u64_vec offsets = { 0 };
	struct cursor bytes = cursor_of(code->data.items, code->data.count);
	for (uint64_t at = 0; at < code->size && bytes.left > 0;) {
		struct decoded instruction = { .length = 1 };
		disasm_decode(code->is_32_bit ? DISASM_32_BIT : DISASM_64_BIT, bytes, code->address + at, &instruction);
		uint64_t target = instruction.target ? instruction.target : instruction.reference;
		/* With the top bit flipped, signed offsets sort as unsigned ones. */
		if (target && target - code->address >= code->size)
			vec_add(&offsets, (target - code->address) ^ 1ULL << 63);
		at += instruction.length;
		cursor_skip(&bytes, instruction.length);
	}
	vec_sort(&offsets, compare_u64);
	for (size_t i = 0; i < offsets.count; i++) {
		int64_t offset = (int64_t)(offsets.items[i] ^ 1ULL << 63);
		_cleanup_free_ char *text =
			i == 0 || offsets.items[i] != offsets.items[i - 1] ? name(context, offset) : NULL;
		if (text)
			vec_add(&code->targets, { offset, catalog_string(catalog, text) });
	}
}

static char *name_live_target(void *context, int64_t offset)
{
	const struct lookup *start = context;
	return sources_name(start->process, start->address + (uint64_t)offset, start->time_ns);
}

void code_name_live_targets(struct process *process, struct code *code, uint64_t time_ns)
{
	struct lookup start = { .process = process, .address = code->address, .time_ns = time_ns };
	code_name_targets(&process->workspace->catalog, code, name_live_target, &start);
}
