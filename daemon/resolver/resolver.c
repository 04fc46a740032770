#include "daemon/resolver/resolver.h"

#include "daemon/resolver/profile/profile_writer.h"
#include "daemon/resolver/runtimes/hotspot/hotspot_code.h"
#include "daemon/resolver/runtimes/hotspot/java_threads.h"
#include "daemon/resolver/runtimes/hotspot/routines.h"
#include "daemon/resolver/runtimes/native/elf_code.h"
#include "daemon/resolver/skid.h"

#define KERNEL_NAME "[kernel]"

struct resolver {
	struct workspace workspace;
	struct counts counts;
	process_vec processes;
	thread_vec threads;
	u32_vec kernel_locations; /* by the number of the name */
	struct setup_record setup;
	u32_vec locations; /* of the sample that is being handled */
	uint32_t truncated_location;
	uint64_t begin_ns;
	size_t next_mapping_search; /* the count of mappings up to which those that are gone are not looked for again */
	bool has_told_mapping_limit, has_told_memory_limit;
};

struct resolver *resolver_new(const struct setup_record *setup)
{
	struct resolver *resolver = xcalloc(1, sizeof(*resolver));
	workspace_init(&resolver->workspace, &setup->limits, setup->may_read_memory);
	counts_init(&resolver->counts);
	resolver->setup = *setup;
	resolver->setup.event_count = MIN(setup->event_count, MAX_EVENTS);
	if (setup->has_stacks)
		resolver->truncated_location =
			catalog_placeholder(&resolver->workspace.catalog, UNKNOWN_NAME, "[truncated]", 0);
	vec_add(&resolver->kernel_locations,
		catalog_placeholder(&resolver->workspace.catalog, KERNEL_NAME, KERNEL_NAME, 0));
	vec_at(&resolver->threads, 0);
	return resolver;
}

void resolver_free(struct resolver *resolver)
{
	if (!resolver)
		return;
	vec_foreach(process, &resolver->processes) {
		if (*process)
			process_end(*process);
		free(*process);
	}
	vec_free(&resolver->processes);
	vec_free(&resolver->threads);
	vec_free(&resolver->kernel_locations);
	vec_free(&resolver->locations);
	counts_clear(&resolver->counts);
	workspace_clear(&resolver->workspace);
	free(resolver);
}

static struct process *find_process(const struct resolver *resolver, uint32_t number)
{
	return number < resolver->processes.count ? resolver->processes.items[number] : NULL;
}

static bool is_out_of_memory(struct resolver *resolver)
{
	struct workspace *workspace = &resolver->workspace;
	workspace->budget.writing_bytes =
		profile_writing_bytes(&workspace->catalog, &resolver->counts, &resolver->threads);
	return memory_budget_check_spent(&workspace->budget);
}

static int on_process(struct resolver *resolver, struct cursor body, int *fds, size_t fd_count)
{
	struct process_record record;
	/* Numbers are skipped only for processes that the sampler had no room to announce. */
	if (cursor_read(&body, &record) < 0 || record.process == 0 ||
	    record.process > resolver->processes.count + MAX_SKIPPED_PROCESSES ||
	    (size_t)__builtin_popcount(record.fd_mask) != fd_count)
		return -EBADMSG;
	int placed[PROCESS_FD_COUNT];
	for (unsigned i = 0; i < PROCESS_FD_COUNT; i++)
		placed[i] = record.fd_mask & 1U << i ? take_fd(fds++) : -1;
	struct process **slot = vec_at(&resolver->processes, record.process);
	if (!*slot)
		*slot = process_new(&resolver->workspace);
	if (record.process == 1 && record.change == PROCESS_EXECED)
		resolver->workspace.catalog.program_path = resolver->workspace.catalog.program_build_id = 0;
	process_change(*slot, &record, find_process(resolver, record.parent), placed);
	return 0;
}

/* The kernel maps a program before its interpreter, but /proc/PID/maps is in the order of addresses, where a shared
 * library can come first. */
static void note_program(struct catalog *catalog, const struct mapping *mapping)
{
	if (catalog->program_path || !mapping || !mapping->image || mapping->is_copy)
		return;
	const char *path = mapping->image->path;
	if (path[0] != '/' || ends_with(path, ".so") || strstr(base_name(path), ".so."))
		return;
	const struct elf_file *file = image_file(mapping->image);
	catalog->program_path = catalog_string(catalog, path);
	catalog->program_build_id = catalog_string(catalog, file ? file->build_id : "");
}

static int on_mapping(struct resolver *resolver, struct cursor body, int path_fd)
{
	struct mapping_record record;
	const char *path;
	if (cursor_read(&body, &record) < 0 || cursor_string(&body, &path) < 0 ||
	    !find_process(resolver, record.process))
		return -EBADMSG;
	if (is_out_of_memory(resolver))
		return 0;
	struct process *process = find_process(resolver, record.process);
	process_map(process, &record, path, path_fd);
	if (record.process == 1 && record.is_executable)
		note_program(&resolver->workspace.catalog, process_mapping(process, record.start));
	return 0;
}

static int on_thread(struct resolver *resolver, struct cursor body)
{
	struct thread_record record;
	if (cursor_read(&body, &record) < 0 || record.thread == 0 || record.thread > resolver->threads.count ||
	    !find_process(resolver, record.process))
		return -EBADMSG;
	_cleanup_free_ char *name = xstrndup(record.name, sizeof(record.name));
	struct thread *thread = vec_at(&resolver->threads, record.thread);
	thread->process = record.process;
	thread->tid = record.tid;
	thread->inner_tid = record.inner_tid;
	thread->name = catalog_string(&resolver->workspace.catalog, name);
	thread->cpu_ns = record.cpu_ns;
	return 0;
}

static uint32_t find_stack(struct resolver *resolver, struct process *process, const struct sample_record *sample,
			   struct cursor rest)
{
	u32_vec *locations = &resolver->locations;
	struct unwind unwind = { process, sample->time_ns, .is_interrupted = true,
				 .is_sampled = sample->place == PLACE_USER, .locations = locations };
	bool has_registers = resolver->setup.has_stacks && cursor_read(&rest, &unwind.registers) == 0;
	locations->count = 0;

	if (sample->place == PLACE_KERNEL)
		vec_add(locations, resolver->kernel_locations.items[sample->address]);
	else if (sample->place != PLACE_USER)
		vec_add(locations, sources_unmapped(&resolver->workspace.catalog));
	/* A precise event's address is behind the registers, which have moved on. */
	else if (!has_registers || unwind.registers.values[REGISTER_PC] != sample->address)
		unwind_add_frame(&unwind, sample->address);

	size_t known = locations->count;
	unwind.is_sampled &= known == 0;
	unwind.stack_start = unwind.registers.values[REGISTER_SP];
	unwind.stack = rest;
	uint64_t pc = unwind.registers.values[REGISTER_PC];
	bool is_whole = has_registers ? unwind_stack(&unwind) : !resolver->setup.has_stacks;
	if (has_registers && sample->place == PLACE_USER && pc != sample->address)
		is_whole &= skid_repair_stack(&unwind, sample->address, pc);
	if (!is_whole)
		vec_add(locations, resolver->truncated_location);

	uint32_t stack = 0;
	for (size_t i = locations->count; i-- > 0;)
		stack = counts_stack(&resolver->counts, locations->items[i], stack);
	return stack;
}

/* For the samples that are on their way when the memory runs out. They still count, but add to no table. */
static uint32_t unresolved_stack(struct resolver *resolver)
{
	struct catalog *catalog = &resolver->workspace.catalog;
	uint32_t caveat = catalog_caveat(
		catalog, "resolver-memory",
		"came after the trial had reached the limit \"resolver-memory\", and were counted but not resolved. An "
		"administrator can raise it in hotasmd.conf.");
	return counts_stack(&resolver->counts, catalog_placeholder(catalog, UNKNOWN_NAME, UNKNOWN_NAME, caveat), 0);
}

static int on_sample(struct resolver *resolver, struct cursor body)
{
	struct sample_record sample;
	if (cursor_read(&body, &sample) < 0 || sample.thread == 0 || sample.thread >= resolver->threads.count ||
	    sample.state > STATE_STOPPED || sample.event >= resolver->setup.event_count ||
	    sample.time_ns < resolver->begin_ns || sample.time_ns > INT64_MAX ||
	    (sample.place == PLACE_KERNEL && sample.address >= resolver->kernel_locations.count))
		return -EBADMSG;
	struct thread *thread = &resolver->threads.items[sample.thread];
	if (is_out_of_memory(resolver))
		thread->last_stack = unresolved_stack(resolver);
	else if (sample.place != PLACE_AS_BEFORE || thread->last_stack == 0)
		thread->last_stack = find_stack(resolver, find_process(resolver, thread->process), &sample, body);
	struct count_row row = { 0, sample.thread, thread->last_stack, sample.event, sample.state, 1, sample.weight };
	counts_add(&resolver->counts, sample.time_ns - resolver->begin_ns, row);
	return 0;
}

static int on_kernel_name(struct resolver *resolver, struct cursor body)
{
	struct kernel_name_record record;
	const char *name;
	if (cursor_read(&body, &record) < 0 || cursor_string(&body, &name) < 0 ||
	    record.number != resolver->kernel_locations.count)
		return -EBADMSG;
	vec_add(&resolver->kernel_locations, catalog_placeholder(&resolver->workspace.catalog, KERNEL_NAME, name, 0));
	return 0;
}

static int on_warning(struct resolver *resolver, struct cursor body)
{
	struct warning_record record;
	const char *message;
	if (cursor_read(&body, &record) < 0 || cursor_string(&body, &message) < 0)
		return -EBADMSG;
	record.code[sizeof(record.code) - 1] = '\0';
	catalog_warn(&resolver->workspace.catalog, record.code, 0, "%s", message);
	return 0;
}

static void name_java_threads(struct resolver *resolver, struct process *process)
{
	_cleanup_vec_ java_thread_vec java = { 0 };
	struct vm *vm = process->memory_fd >= 0 ? hotspot_vm(process) : NULL;
	if (vm)
		java_threads_read(vm, &java);
	for (size_t i = 1; i < resolver->threads.count && java.count > 0; i++) {
		struct thread *thread = &resolver->threads.items[i];
		size_t index = vec_partition_point(&java, it->tid < thread->inner_tid);
		if (find_process(resolver, thread->process) != process || index == java.count ||
		    java.items[index].tid != thread->inner_tid)
			continue;
		thread->name = java.items[index].name ? java.items[index].name : thread->name;
		thread->java_state = java.items[index].state;
	}
}

static int on_checkpoint(struct resolver *resolver, struct cursor body, byte_vec *profile)
{
	struct checkpoint_record record;
	if (cursor_read(&body, &record) < 0)
		return -EBADMSG;
	vec_foreach(process, &resolver->processes) {
		if (*process && resolver->setup.is_snapshot)
			name_java_threads(resolver, *process);
		if (*process)
			sources_settle(*process);
	}
	while (resolver_work(resolver))
		continue;
	counts_warn(&resolver->counts, &resolver->workspace.catalog);
	profile_write(&resolver->workspace.catalog, &resolver->counts, &resolver->processes, &resolver->threads,
		      &record, &resolver->setup, profile);
	return record.is_last;
}

/* A snapshot's samples all come at once, so what they will need is read while the sampler is taking them. */
static void prepare_snapshot(struct resolver *resolver)
{
	vec_foreach(process, &resolver->processes) {
		struct vm *vm = *process ? hotspot_vm(*process) : NULL;
		if (!vm)
			continue;
		/* Unpacking libc's lines would take longer than all the rest. */
		(*process)->skips_debug_files = true;
		routines_find(vm, 0, 0);
		mapping_tree_foreach(mapping, &(*process)->mappings)
			if (mapping->image && ends_with(mapping->image->path, "/libjvm.so") &&
			    image_file(mapping->image))
				image_symbols(mapping->image);
	}
}

static int dispatch(struct resolver *resolver, const struct record_header *header, struct cursor body, int *fds,
		    byte_vec *profile)
{
	switch (header->type) {
	case RECORD_BEGIN:
		if (resolver->setup.is_snapshot)
			prepare_snapshot(resolver);
		return cursor_read(&body, &resolver->begin_ns);
	case RECORD_PROCESS:
		return on_process(resolver, body, fds, header->fd_count);
	case RECORD_MAPPING:
		return on_mapping(resolver, body, header->fd_count ? fds[0] : -1);
	case RECORD_THREAD:
		return on_thread(resolver, body);
	case RECORD_SAMPLE:
		return on_sample(resolver, body);
	case RECORD_KERNEL_NAME:
		return on_kernel_name(resolver, body);
	case RECORD_WARNING:
		return on_warning(resolver, body);
	case RECORD_CHECKPOINT:
		return on_checkpoint(resolver, body, profile);
	default:
		return -EBADMSG;
	}
}

int resolver_handle(struct resolver *resolver, const struct record_header *header, struct cursor body, int *fds,
		    byte_vec *profile)
{
	int r = dispatch(resolver, header, body, fds, profile);
	for (size_t i = 0; i < header->fd_count; i++)
		closep(&fds[i]);
	return r;
}

bool resolver_work(struct resolver *resolver)
{
	return elf_code_read_lines(&resolver->workspace);
}

/* Only what is still mapped counts. Finding that out takes a read for each mapping, so a trial that stays just below
 * the limit may pass it by an eighth before the next search. */
static bool has_too_many_mappings(struct resolver *resolver)
{
	struct workspace *workspace = &resolver->workspace;
	if (workspace->mapping_count <= MAX(workspace->limits.mappings, resolver->next_mapping_search))
		return false;
	vec_foreach(process, &resolver->processes)
		if (*process)
			process_find_unmapped(*process);
	resolver->next_mapping_search = workspace->mapping_count + workspace->limits.mappings / 8;
	return workspace->mapping_count > workspace->limits.mappings;
}

enum resolver_signal resolver_take_signal(struct resolver *resolver)
{
	struct workspace *workspace = &resolver->workspace;
	if (!resolver->has_told_mapping_limit && has_too_many_mappings(resolver)) {
		resolver->has_told_mapping_limit = true;
		return SIGNAL_MAPPING_LIMIT;
	}
	if (!resolver->has_told_memory_limit && workspace->budget.is_spent) {
		resolver->has_told_memory_limit = true;
		return SIGNAL_MEMORY_LIMIT;
	}
	bool has_new_code = workspace->has_new_jit_code;
	workspace->has_new_jit_code = false;
	return has_new_code ? SIGNAL_NEW_CODE : 0;
}
