#include "daemon/resolver/resolver.h"

#include <malloc.h>

#include "common/os/clock.h"
#include "daemon/resolver/collection.h"
#include "daemon/resolver/profile/writer/profile_writer.h"
#include "daemon/resolver/runtime_table.h"
#include "daemon/resolver/skid.h"
#include "daemon/resolver/task_table.h"
#include "daemon/resolver/thread_totals.h"
#include "daemon/resolver/truncation.h"
#include "daemon/resolver/unwind_stack.h"

#define KERNEL_NAME "[kernel]"
/* Each SIGNAL_NEW_CODE wakes the sampler, and holds for several times this long. */
#define NEW_CODE_INTERVAL_NS (100 * NS_PER_MS)
/* Names that no sample needs, such as those that a thread had earlier, are collected once there are so many strings. */
#define MIN_STRINGS_TO_COLLECT 65536

struct resolver {
	struct resolver_context context;
	struct epochs epochs;
	struct profile_writer *writer, *range_writer; /* apart, so that a range leaves the checkpoint to be extended */
	struct task_table tasks;
	struct thread_totals thread_totals;
	u32_vec kernel_locations; /* indexed by kernel_name_record.number */
	struct setup_record setup;
	u32_vec locations; /* of the sample that is being handled */
	u64_vec frame_ends;
	uint64_t event_samples[MAX_EVENTS];
	uint64_t next_new_code_ns;  /* no SIGNAL_NEW_CODE is sent before then */
	size_t next_mapping_search; /* has_too_many_mappings() does not search again below this count */
	size_t collected_strings;   /* how many the last collection left */
	bool has_signalled_mapping_limit, has_signalled_memory_limit;
};

struct resolver *resolver_new(const struct setup_record *setup)
{
	struct resolver *resolver = xcalloc(1, sizeof(*resolver));
	resolver_context_init(&resolver->context, runtime_table, &setup->limits, setup->may_read_memory);
	resolver->context.has_stacks = setup->has_stacks;
	resolver->context.keeps_whole_code = setup->keeps_whole_code;
	resolver->context.catalog.omits_instructions = setup->omits_instructions;
	resolver->context.drops_epochs = setup->drops_epochs;
	if (setup->is_snapshot)
		memory_budget_reuse_freed();
	epochs_init(&resolver->epochs);
	resolver->writer = profile_writer_new();
	resolver->range_writer = profile_writer_new();
	resolver->setup = *setup;
	resolver->setup.event_count = MIN(setup->event_count, MAX_EVENTS);
	vec_add(&resolver->kernel_locations,
		catalog_placeholder(&resolver->context.catalog, KERNEL_NAME, KERNEL_NAME, 0));
	task_table_init(&resolver->tasks, &resolver->context, setup->is_snapshot);
	return resolver;
}

void resolver_free(struct resolver *resolver)
{
	if (!resolver)
		return;
	task_table_clear(&resolver->tasks);
	vec_free(&resolver->kernel_locations);
	vec_free(&resolver->locations);
	vec_free(&resolver->frame_ends);
	epochs_clear(&resolver->epochs);
	profile_writer_free(resolver->writer);
	profile_writer_free(resolver->range_writer);
	thread_totals_clear(&resolver->thread_totals);
	resolver_context_clear(&resolver->context);
	free(resolver);
}

static bool is_out_of_memory(struct resolver *resolver)
{
	struct resolver_context *context = &resolver->context;
	context->budget.writing_bytes =
		profile_writing_bytes(&context->catalog, &resolver->epochs, &resolver->tasks.threads,
				      resolver->tasks.labels.count, resolver->tasks.argument_bytes);
	return memory_budget_check_spent(&context->budget);
}

/* Takes the first mapped file that is not named like a shared library as the profile's program. The name must be tested
 * because /proc/PID/maps is sorted by address, and can list a library first. */
static void record_main_program(struct catalog *catalog, const struct mapping *mapping)
{
	if (catalog->program_path || !mapping->image || mapping->is_copy)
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
	if (cursor_read(&body, &record) < 0 || cursor_string(&body, &path) < 0)
		return -EBADMSG;
	uint32_t row = task_table_process_row(&resolver->tasks, record.process);
	if (row == 0)
		return -EBADMSG;
	struct process *process = resolver->tasks.processes.items[row];
	if (!process || is_out_of_memory(resolver))
		return 0;
	const struct mapping *mapping = process_map(process, &record, path, path_fd);
	if (!mapping)
		return 0;
	runtimes_notice_mapping(process, mapping);
	if (record.process == 1 && !resolver->setup.is_system_wide)
		record_main_program(&resolver->context.catalog, mapping);
	return 0;
}

static void add_interpreted_frames(struct unwind *unwind, const struct stack_record *record, bool is_whole)
{
	const struct resolver_context *context = unwind->process->context;
	size_t native_count = unwind->locations->count;
	runtimes_foreach(runtime, context)
		if (runtime->interleave)
			runtime->interleave(unwind, is_whole);
	if (unwind->locations->count <= MAX(native_count, context->limits.frames))
		return;
	unwind->locations->count = MAX(context->limits.frames, 2) - 1;
	unwind->truncation = TRUNCATION_DEPTH;
	vec_add(unwind->locations, truncation_locate(unwind, record));
}

/* Resolves a sample and unwinds its stack, if the trial has stacks. `rest` is what follows the sample_record: a
 * stack_record and the copy of the stack. Returns the stack's id in the counts. */
static uint32_t find_stack(struct resolver *resolver, struct process *process, const struct sample_record *sample,
			   uint32_t thread_row, struct cursor rest)
{
	u32_vec *locations = &resolver->locations;
	uint64_t missed_address = 0;
	struct unwind unwind = { process,
				 sample->time_ns,
				 .is_interrupted = true,
				 .is_sampled = sample->place == PLACE_USER,
				 .locations = locations,
				 .missed_address = &missed_address };
	struct stack_record record = { 0 };
	bool has_registers = false;
	bool has_callers = resolver->setup.has_stacks && !process->is_kernel_thread;
	if (has_callers)
		has_registers = cursor_read(&rest, &record) == 0;
	unwind.registers = record.registers;
	unwind.chain_start = record.chain_start;
	cursor_take(&rest, record.chain_length * sizeof(uint64_t), &unwind.chain);
	unwind.capture_state = record.capture_state;
	uint64_t frame_count = 0;
	if (capture_has_frames(record.capture_state) && cursor_read(&rest, &frame_count) == 0)
		cursor_take(&rest, MIN(frame_count, MAX_CAPTURED_FRAMES) * sizeof(struct captured_frame),
			    &unwind.captured);
	unwind.truncation = has_registers ? TRUNCATION_BAD_FRAME : TRUNCATION_NO_COPY;
	locations->count = resolver->frame_ends.count = 0;
	unwind.frame_ends = unwind.captured.left > 0 ? &resolver->frame_ends : NULL;

	if (sample->place == PLACE_KERNEL)
		vec_add(locations, resolver->kernel_locations.items[sample->address]);
	else if (sample->place != PLACE_USER)
		vec_add(locations, runtimes_unmapped(&resolver->context.catalog));
	/* A precise event's address differs from the pc, which has moved on since, so it gets a frame of its own; see
	 * skid.h. */
	else if (!has_registers || unwind.registers.values[REGISTER_PC] != sample->address)
		unwind_add_frame(&unwind, sample->address);

	size_t known = locations->count;
	unwind.is_sampled &= known == 0;
	unwind.stack_start = unwind.registers.values[REGISTER_SP] - record.red_zone_bytes;
	unwind.stack = rest;
	uint64_t pc = unwind.registers.values[REGISTER_PC];
	bool is_whole = !has_callers;
	if (has_registers)
		is_whole = unwind_stack(&unwind);
	if (has_registers && sample->place == PLACE_USER && pc != sample->address &&
	    !skid_repair_stack(&unwind, sample->address, pc)) {
		is_whole = false;
		unwind.truncation = TRUNCATION_SKID;
	}
	if (!is_whole)
		vec_add(locations, truncation_locate(&unwind, &record));
	if (has_registers)
		add_interpreted_frames(&unwind, &record, is_whole);
	return stack_table_add_sample(&resolver->epochs.stacks, locations, thread_row);
}

/* The stack for samples that arrive after the memory budget is spent. They still count, but as [unknown], so that the
 * catalog stops growing. */
static uint32_t unresolved_stack(struct resolver *resolver)
{
	struct catalog *catalog = &resolver->context.catalog;
	uint32_t caveat = catalog_caveat(
		catalog, "resolver-memory",
		"came after the trial had reached the limit \"resolver-memory\", and were counted but not resolved. An "
		"administrator can raise it in hotasmd.conf.");
	return stack_table_add(&resolver->epochs.stacks,
			       catalog_placeholder(catalog, UNKNOWN_NAME, UNKNOWN_NAME, caveat), 0);
}

static int on_sample(struct resolver *resolver, struct cursor body)
{
	struct sample_record sample;
	if (cursor_read(&body, &sample) < 0)
		return -EBADMSG;
	uint32_t thread_row = task_table_thread_row(&resolver->tasks, sample.thread);
	if (thread_row == 0 || sample.state > STATE_STOPPED || sample.event >= resolver->setup.event_count ||
	    sample.time_ns < resolver->tasks.begin_ns || sample.time_ns > INT64_MAX ||
	    (sample.place == PLACE_KERNEL && sample.address >= resolver->kernel_locations.count))
		return -EBADMSG;
	struct thread *thread = &resolver->tasks.threads.items[thread_row];
	struct process *process = task_table_process(&resolver->tasks, thread->process);
	resolver->context.event_samples = ++resolver->event_samples[sample.event];
	bool is_resolved = !is_out_of_memory(resolver);
	bool is_repeat = sample.place == PLACE_AS_BEFORE && thread->last_stack != 0;
	if (!is_resolved)
		thread->last_stack = unresolved_stack(resolver);
	else if (!is_repeat)
		thread->last_stack = find_stack(resolver, process, &sample, thread_row, body);
	struct count_row row = { thread_row, thread->last_stack, sample.event, sample.state, 0, 1, sample.weight };
	struct thread_sample seen = { thread, sample.time_ns, is_repeat ? NULL : &resolver->locations,
				      resolver->setup.has_states, sample.state };
	if (is_resolved && !resolver->setup.is_snapshot)
		row.java_state = runtimes_follow_thread(process, &seen);
	epochs_add(&resolver->epochs, sample.time_ns - resolver->tasks.begin_ns, row);
	return 0;
}

static int on_kernel_name(struct resolver *resolver, struct cursor body)
{
	struct kernel_name_record record;
	const char *name;
	if (cursor_read(&body, &record) < 0 || cursor_string(&body, &name) < 0)
		return -EBADMSG;
	if (record.number != resolver->kernel_locations.count)
		return -EBADMSG;
	vec_add(&resolver->kernel_locations, catalog_placeholder(&resolver->context.catalog, KERNEL_NAME, name, 0));
	return 0;
}

static int on_warning(struct resolver *resolver, struct cursor body)
{
	struct warning_record record;
	const char *message;
	if (cursor_read(&body, &record) < 0 || cursor_string(&body, &message) < 0)
		return -EBADMSG;
	record.code[sizeof(record.code) - 1] = '\0';
	struct catalog *catalog = &resolver->context.catalog;
	if (message[0]) {
		catalog_warn(catalog, record.code, 0, "%s", message);
		return 0;
	}
	for (size_t i = catalog->warnings.count; i-- > 0;)
		if (streq(catalog_text(catalog, catalog->warnings.items[i].code), record.code))
			vec_remove(&catalog->warnings, i, 1);
	return 0;
}

/* Tasks that had ended by tasks_before_ns may go too. */
static void collect(struct resolver *resolver, uint64_t tasks_before_ns)
{
	collection_run(&resolver->epochs, &resolver->tasks, &resolver->kernel_locations, tasks_before_ns);
	thread_totals_collect(&resolver->thread_totals, &resolver->tasks.threads);
	profile_writer_reset(resolver->writer);
	resolver->collected_strings = resolver->context.catalog.strings.index.count;
}

static void count_event_samples(void *samples, const struct count_row *row)
{
	((uint64_t *)samples)[row->event] += row->samples;
}

/* The flush gives late perf-map entries their say, and brings the threads' totals up to the cut. */
static int on_cut(struct resolver *resolver, struct cursor body)
{
	struct cut_record record;
	if (cursor_read(&body, &record) < 0)
		return -EBADMSG;
	task_table_flush(&resolver->tasks);
	thread_totals_cut(&resolver->thread_totals, &record, &resolver->tasks.threads);
	epochs_drop_before(&resolver->epochs, record.keep_from_ns);
	if (record.undone_ns) {
		epochs_join_at(&resolver->epochs, record.undone_ns);
		profile_writer_reset(resolver->writer);
	}
	if (record.collect_before_ns) {
		images_trim(&resolver->context.images);
		collect(resolver, resolver->tasks.begin_ns + record.collect_before_ns);
		resolver->context.late_jit_samples /= 2;
		memset(resolver->event_samples, 0, sizeof(resolver->event_samples));
		epochs_visit(&resolver->epochs, count_event_samples, resolver->event_samples);
		/* Otherwise the heap would stay as large as the busiest window has ever made it. */
		malloc_trim(0);
	}
	return 0;
}

/* A checkpoint extends the one before by the epoch that it seals, so that epoch is joined to the others only
 * afterwards. */
static struct cursor write_checkpoint(struct resolver *resolver, const struct profile_source *source)
{
	struct epochs *epochs = &resolver->epochs;
	if (source->totals->is_range)
		return profile_writer_write(resolver->range_writer, source,
					    epochs_between(epochs, source->totals->since_ns, source->totals->time_ns));
	epochs_seal(epochs, source->totals->time_ns, BOUNDARY_PASSING);
	struct cursor profile = profile_writer_extend(resolver->writer, source, epochs_since(epochs, 0));
	epochs_join(epochs);
	return profile;
}

static int on_checkpoint(struct resolver *resolver, struct cursor body, struct cursor *ret_profile)
{
	struct checkpoint_record record;
	if (cursor_read(&body, &record) < 0)
		return -EBADMSG;
	if (!record.is_range)
		task_table_flush(&resolver->tasks);
	while (resolver_work(resolver))
		continue;
	/* After the last checkpoint the exit does that, when nobody waits. */
	if (!record.is_last) {
		images_trim(&resolver->context.images);
		mapped_files_trim(&resolver->context.files);
	}
	size_t strings = resolver->context.catalog.strings.index.count;
	bool may_collect = record.is_routine || record.is_range;
	if (may_collect && strings >= MAX(2 * resolver->collected_strings, MIN_STRINGS_TO_COLLECT))
		collect(resolver, 0);
	epochs_warn(&resolver->epochs, &resolver->context.catalog);
	struct profile_source source = { &resolver->context.catalog, &resolver->epochs, &resolver->tasks.labels,
					 &resolver->tasks.threads,   &record,           &resolver->setup };
	_cleanup_vec_ thread_vec threads = { 0 };
	if (record.since_ns > 0) {
		thread_totals_since(&resolver->thread_totals, record.since_ns, record.elapsed_ns, source.threads,
				    &threads);
		source.threads = &threads;
	}
	*ret_profile = write_checkpoint(resolver, &source);
	return record.is_last;
}

static int on_begin(struct resolver *resolver, struct cursor body)
{
	struct begin_record record;
	if (cursor_read(&body, &record) < 0)
		return -EBADMSG;
	task_table_begin(&resolver->tasks, record.time_ns);
	return 0;
}

static int on_boundary(struct resolver *resolver, struct cursor body)
{
	struct boundary_record record;
	if (boundary_read(body, &record) < 0 || (record.is_first && epochs_have_begun(&resolver->epochs)))
		return -EBADMSG;
	epochs_cross(&resolver->epochs, &record);
	task_table_set_paused(&resolver->tasks, record.is_paused, record.time_ns);
	return 0;
}

static int dispatch(struct resolver *resolver, const struct record_header *header, struct cursor body, int *fds,
		    struct cursor *ret_profile)
{
	switch (header->type) {
	case RECORD_BEGIN:
		return on_begin(resolver, body);
	case RECORD_BOUNDARY:
		return on_boundary(resolver, body);
	case RECORD_CUT:
		return on_cut(resolver, body);
	case RECORD_PROCESS:
		return task_table_on_process(&resolver->tasks, body, fds, header->fd_count,
					     !is_out_of_memory(resolver));
	case RECORD_MAPPING:
		return on_mapping(resolver, body, header->fd_count ? fds[0] : -1);
	case RECORD_THREAD:
		return task_table_on_thread(&resolver->tasks, body);
	case RECORD_CGROUP:
		return task_table_on_cgroup(&resolver->tasks, body);
	case RECORD_SAMPLE:
		return on_sample(resolver, body);
	case RECORD_KERNEL_NAME:
		return on_kernel_name(resolver, body);
	case RECORD_WARNING:
		return on_warning(resolver, body);
	case RECORD_CHECKPOINT:
		return on_checkpoint(resolver, body, ret_profile);
	default:
		return -EBADMSG;
	}
}

int resolver_handle(struct resolver *resolver, const struct record_header *header, struct cursor body, int *fds,
		    struct cursor *ret_profile)
{
	int r = dispatch(resolver, header, body, fds, ret_profile);
	for (size_t i = 0; i < header->fd_count; i++)
		closep(&fds[i]);
	return r;
}

bool resolver_work(struct resolver *resolver)
{
	return runtimes_work(&resolver->context);
}

/* Only live mappings count towards the limit, but the kernel reports no munmap(). Finding the dead ones costs a read
 * for each mapping, so after a search the count may grow by an eighth of the limit before the next. */
static bool has_too_many_mappings(struct resolver *resolver)
{
	struct resolver_context *context = &resolver->context;
	if (context->mapping_count <= MAX(context->limits.mappings, resolver->next_mapping_search))
		return false;
	vec_foreach(process, &resolver->tasks.living)
		process_find_unmapped(*process);
	resolver->next_mapping_search = context->mapping_count + context->limits.mappings / 8;
	return context->mapping_count > context->limits.mappings;
}

enum resolver_signal resolver_take_signal(struct resolver *resolver)
{
	struct resolver_context *context = &resolver->context;
	if (!resolver->has_signalled_mapping_limit && has_too_many_mappings(resolver)) {
		resolver->has_signalled_mapping_limit = true;
		return SIGNAL_MAPPING_LIMIT;
	}
	if (!resolver->has_signalled_memory_limit && context->budget.is_spent) {
		resolver->has_signalled_memory_limit = true;
		return SIGNAL_MEMORY_LIMIT;
	}
	if (!context->has_new_jit_code || now_ns() < resolver->next_new_code_ns)
		return 0;
	context->has_new_jit_code = false;
	resolver->next_new_code_ns = now_ns() + NEW_CODE_INTERVAL_NS;
	return SIGNAL_NEW_CODE;
}

struct cursor resolver_take_plans(struct resolver *resolver)
{
	size_t bytes = resolver->context.plans.count * sizeof(struct plan_message);
	resolver->context.plans.count = 0;
	return cursor_of(resolver->context.plans.items, bytes);
}
