#include "daemon/resolver/sources.h"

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
			       "process changed or ended before its mappings could be read. Give the daemon more CPU "
			       "time, or let the process run longer."));
}

/* The wall event counts a thread even if it could not learn where the thread is, and gives 0 for its address. */
static uint32_t without_address(struct catalog *catalog)
{
	return catalog_placeholder(
		catalog, UNKNOWN_NAME, UNKNOWN_NAME,
		catalog_caveat(catalog, "no-registers",
			       "are of threads whose registers could not be read: they ran only in the kernel, ended, "
			       "or are shielded by Yama. A daemon that runs as root sees more."));
}

uint32_t sources_locate(struct process *process, uint64_t address, uint64_t time_ns, bool is_caller)
{
	if (address == 0 && !is_caller)
		return without_address(&process->workspace->catalog);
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
