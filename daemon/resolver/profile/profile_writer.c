#include "daemon/resolver/profile/profile_writer.h"

#include "daemon/resolver/profile/compress.h"

#define SLICE_ROWS 16384

/* Everything that the message points to, to be freed together. */
typedef VEC(void *) pool;

static void *allocate(pool *memory, size_t count, size_t size)
{
	return *vec_add(memory, xcalloc(count, size));
}

static void pool_clear(pool *memory)
{
	vec_foreach(block, memory)
		free(*block);
	vec_free(memory);
}

/* Makes a column of a message from one field of each row. */
#define set_column(message, column, rows, field) \
	do { \
		(message)->n_##column = (rows)->count; \
		(message)->column = \
			(rows)->count ? allocate(memory, (rows)->count, sizeof(*(message)->column)) : NULL; \
		for (size_t row_ = 0; row_ < (rows)->count; row_++) \
			(message)->column[row_] = (rows)->items[row_].field; \
	} while (0)

/* Fills a repeated field of a message with `total` empty submessages. */
#define set_messages(message, field, total, init) \
	do { \
		__typeof__(**(message)->field) *all_ = allocate(memory, total, sizeof(*all_)); \
		(message)->n_##field = (total); \
		(message)->field = allocate(memory, total, sizeof(void *)); \
		for (size_t i_ = 0; i_ < (total); i_++) \
			init((message)->field[i_] = &all_[i_]); \
	} while (0)

/* Orders pointers into one array of notes by offset, and then by their place in it. */
static int compare_notes(const void *a, const void *b)
{
	const struct annotation *x = *(const struct annotation *const *)a, *y = *(const struct annotation *const *)b;
	if (x->offset != y->offset)
		return x->offset < y->offset ? -1 : 1;
	return (x > y) - (x < y);
}

static void write_notes(pool *memory, const struct code *code, Hotasm__Code *out)
{
	_cleanup_vec_ VEC(const struct annotation *) notes = { 0 };
	vec_foreach(note, &code->operand_notes)
		vec_add(&notes, note);
	vec_sort(&notes, compare_notes);
	out->n_note_offsets = out->n_note_texts = notes.count;
	if (notes.count == 0)
		return;
	out->note_offsets = allocate(memory, notes.count, sizeof(*out->note_offsets));
	out->note_texts = allocate(memory, notes.count, sizeof(*out->note_texts));
	for (size_t i = 0; i < notes.count; i++) {
		out->note_offsets[i] = (uint32_t)notes.items[i]->offset;
		out->note_texts[i] = notes.items[i]->text;
	}
}

static void write_code(pool *memory, const struct code *code, Hotasm__Code *out)
{
	out->source = code->origin;
	out->method = code->method;
	out->detail = code->detail;
	out->address = code->address;
	out->size = code->size;
	out->path = code->path;
	out->build_id = code->build_id;
	out->file_address = code->file_address;
	out->file_offset = code->file_offset;
	out->layout = code->layout;
	out->is_32_bit = code->isa->pointer_bytes == 4;
	out->has_approximate_lines = code->has_approximate_lines;
	out->caveat = code->caveat;
	out->entry_distance = code->entry_distance;
	if (!code->is_sampled)
		return;
	out->data = (ProtobufCBinaryData){ code->data.count, code->data.items };
	out->n_line_offsets = out->n_line_frames = code->line_offsets.count;
	out->line_offsets = code->line_offsets.items;
	out->line_frames = code->line_frames.items;
	set_column(out, comment_offsets, &code->comments, offset & UINT32_MAX);
	set_column(out, comment_texts, &code->comments, text);
	set_column(out, target_offsets, &code->branch_targets, offset);
	set_column(out, target_names, &code->branch_targets, text);
	write_notes(memory, code, out);
	set_column(out, allocation_offsets, &code->allocations, offset & UINT32_MAX);
	set_column(out, allocation_classes, &code->allocations, text);
	set_column(out, trap_reasons, &code->traps, reason);
	set_column(out, trap_counts, &code->traps, count);
	out->decompiles = code->decompiles;
	out->recompiles = code->recompiles;
}

static void write_strings(pool *memory, const struct string_table *strings, Hotasm__Profile *out)
{
	byte_vec text = { 0 };
	for (uint32_t id = 0; id < string_table_count(strings); id++)
		vec_append(&text, string_table_get(strings, id), strlen(string_table_get(strings, id)) + 1);
	out->strings = (ProtobufCBinaryData){ text.count, *vec_add(memory, text.items) };
}

static void write_warnings(pool *memory, const struct catalog *catalog, Hotasm__Profile *out)
{
	set_messages(out, warnings, catalog->warnings.count, hotasm__warning__init);
	for (size_t i = 0; i < out->n_warnings; i++) {
		out->warnings[i]->code = catalog->warnings.items[i].code;
		out->warnings[i]->message = catalog->warnings.items[i].message;
	}
	set_messages(out, caveats, catalog->caveats.count, hotasm__warning__init);
	for (size_t i = 0; i < out->n_caveats; i++) {
		out->caveats[i]->code = catalog->caveats.items[i].first;
		out->caveats[i]->message = catalog->caveats.items[i].second;
	}
}

static void write_catalog(pool *memory, const struct catalog *catalog, Hotasm__Profile *out)
{
	write_strings(memory, &catalog->strings, out);
	write_warnings(memory, catalog, out);
	out->program_path = catalog->program_path;
	out->program_build_id = catalog->program_build_id;
	set_messages(out, codes, catalog->codes.count, hotasm__code__init);
	for (size_t i = 0; i < out->n_codes; i++)
		write_code(memory, catalog->codes.items[i], out->codes[i]);
	set_column(out, method_names, &catalog->methods, first);
	set_column(out, method_signatures, &catalog->methods, second);
	set_column(out, frame_methods, &catalog->frames, method);
	set_column(out, frame_files, &catalog->frames, file);
	set_column(out, frame_lines, &catalog->frames, line);
	set_column(out, frame_bytecodes, &catalog->frames, bytecode);
	set_column(out, frame_parents, &catalog->frames, parent);
	bool has_operations = false;
	vec_foreach(frame, &catalog->frames)
		has_operations |= frame->operation != 0;
	if (has_operations)
		set_column(out, frame_operations, &catalog->frames, operation);
	set_column(out, location_codes, &catalog->locations, code);
	set_column(out, location_offsets, &catalog->locations, offset);
	set_column(out, location_frames, &catalog->locations, frame);
	for (size_t i = 0; i < out->n_location_frames; i++) {
		const struct code *code = catalog->codes.items[out->location_codes[i]];
		size_t below = vec_partition_point(&code->line_offsets, *it <= out->location_offsets[i]);
		if (out->location_frames[i] == 0 && below > 0)
			out->location_frames[i] = code->line_frames.items[below - 1];
	}
}

static void write_process(const struct process_label *process, Hotasm__Process *out)
{
	out->pid = process->pid;
	out->name = process->name;
	out->id = process->job.id;
	out->parent_id = process->job.parent_id;
	out->revision = process->job.revision;
	out->start_ns = process->job.start_ns;
	out->end_ns = process->job.end_ns;
	out->has_ended = process->has_ended;
	out->command_line = (Hotasm__Process__CommandLine)process->job.command_line;
	out->arguments = (ProtobufCBinaryData){ process->arguments.left, (uint8_t *)process->arguments.at };
}

/* Returns the row of each process, by its number. A process that has moved between resolvers has had several numbers,
 * which share a row. */
static uint32_t *write_processes(pool *memory, const process_label_vec *processes, Hotasm__Profile *out)
{
	uint32_t *rows = allocate(memory, processes->count, sizeof(*rows));
	_cleanup_(map_clear) struct map rows_by_id = { 0 }; /* each plus 1 */
	set_messages(out, processes, processes->count, hotasm__process__init);
	out->n_processes = 0;
	for (size_t number = 1; number < processes->count; number++) {
		const struct process_label *process = &processes->items[number];
		uint64_t found = process->job.id ? map_get(&rows_by_id, process->job.id, 0) : 0;
		rows[number] = (uint32_t)(found ? found - 1 : out->n_processes++);
		map_put(&rows_by_id, process->job.id, 0, rows[number] + 1);
		if (process->job.revision >= out->processes[rows[number]]->revision)
			write_process(process, out->processes[rows[number]]);
	}
	return rows;
}

/* The sampler's numbers start at 1 and the profile's indexes at 0. */
static void write_tasks(pool *memory, const process_label_vec *processes, const thread_vec *threads,
			Hotasm__Profile *out)
{
	const uint32_t *process_rows = write_processes(memory, processes, out);
	size_t thread_count = threads->count ? threads->count - 1 : 0;
	set_messages(out, threads, thread_count, hotasm__thread__init);
	for (size_t i = 0; i < thread_count; i++) {
		const struct thread *thread = &threads->items[i + 1];
		out->threads[i]->process = process_rows[thread->process];
		out->threads[i]->tid = thread->tid;
		out->threads[i]->name = thread->name;
		out->threads[i]->java_state = thread->java_state;
		out->threads[i]->awaited = thread->awaited;
		out->threads[i]->awaited_owner = thread->awaited_owner;
		out->threads[i]->kernel_name = thread->kernel_name;
		out->threads[i]->virtual_thread = thread->virtual_thread;
		out->threads[i]->has_allocated_bytes = thread->has_allocated_bytes;
		out->threads[i]->allocated_bytes = thread->allocated_bytes;
		out->threads[i]->allocation_ns = thread->allocation_ns;
		out->threads[i]->is_allocation_partial = thread->is_allocation_partial;
		out->threads[i]->cpu_ns = thread->cpu_ns;
	}
}

static void write_counters(pool *memory, const struct checkpoint_record *totals, Hotasm__Profile *out)
{
	size_t count = MIN(totals->tally_count, MAX_COUNTED_EVENTS);
	set_messages(out, counters, count, hotasm__counter__init);
	for (size_t i = 0; i < count; i++) {
		const struct event_tally *tally = &totals->tallies[i];
		out->counters[i]->count = tally->count;
		out->counters[i]->enabled_ns = tally->enabled_ns;
		out->counters[i]->running_ns = tally->running_ns;
		out->counters[i]->type = tally->type;
		out->counters[i]->config = tally->config;
		out->counters[i]->excludes_user = tally->excludes_user;
		out->counters[i]->excludes_kernel = tally->excludes_kernel;
		out->counters[i]->is_time = tally->is_time;
		out->counters[i]->is_on_some_cores = tally->is_on_some_cores;
	}
}

/* Protobuf parses concatenated messages as one, and joins their repeated fields. So the count rows, which can be
 * millions, are packed SLICE_ROWS at a time, and are never all copied to columns at once. */
static void pack_counts(const struct counts *counts, size_t first, bool has_states, byte_vec *out)
{
	_cleanup_(pool_clear) pool blocks = { 0 };
	pool *memory = &blocks;
	__typeof__(counts->rows) rows = { counts->rows.items + first, MIN(counts->rows.count - first, SLICE_ROWS), 0 };
	Hotasm__Profile slice = HOTASM__PROFILE__INIT;
	set_column(&slice, count_buckets, &rows, bucket);
	set_column(&slice, count_threads, &rows, thread - 1);
	set_column(&slice, count_events, &rows, event);
	set_column(&slice, count_stacks, &rows, stack);
	set_column(&slice, count_samples, &rows, samples);
	set_column(&slice, count_weights, &rows, weight);
	if (has_states) {
		set_column(&slice, count_states, &rows, state);
		set_column(&slice, count_java_states, &rows, java_state);
	}
	vec_reserve(out, hotasm__profile__get_packed_size(&slice));
	out->count += hotasm__profile__pack(&slice, out->items + out->count);
}

uint64_t profile_writing_bytes(const struct catalog *catalog, const struct counts *counts, const thread_vec *threads,
			       size_t process_count, uint64_t argument_bytes)
{
	/* The factors are estimates in bytes for each row, which is copied to columns or packed, and then compressed
	 * into an array that grows by half. Strings and the bytes of code are left out: they take less here than in the
	 * catalog. */
	const uint64_t compressor_bytes = 2 * MIB;
	return compressor_bytes + 20 * counts->stacks.count + 48 * counts->rows.count + 24 * catalog->locations.count +
	       40 * catalog->frames.count + 2 * sizeof(Hotasm__Code) * catalog->codes.count +
	       2 * sizeof(Hotasm__Thread) * threads->count + 2 * sizeof(Hotasm__Process) * process_count +
	       argument_bytes;
}

void profile_write(const struct catalog *catalog, const struct counts *counts, const process_label_vec *processes,
		   const thread_vec *threads, const struct checkpoint_record *totals, const struct setup_record *setup,
		   byte_vec *out)
{
	_cleanup_(pool_clear) pool blocks = { 0 };
	pool *memory = &blocks;
	Hotasm__Profile profile = HOTASM__PROFILE__INIT;
	profile.elapsed_ns = totals->elapsed_ns;
	unsigned event_count = setup->event_count;
	profile.has_stacks = setup->has_stacks;
	set_messages(&profile, events, event_count, hotasm__event__init);
	for (unsigned i = 0; i < event_count; i++) {
		profile.events[i]->lost = totals->events[i].lost;
		profile.events[i]->precise = totals->events[i].precise;
		profile.events[i]->is_time = totals->events[i].is_time;
	}
	write_counters(memory, totals, &profile);
	write_catalog(memory, catalog, &profile);
	write_tasks(memory, processes, threads, &profile);
	profile.bucket_ns = counts->bucket_ns;
	set_column(&profile, stack_locations, &counts->stacks, location);
	set_column(&profile, stack_parents, &counts->stacks, parent);

	_cleanup_vec_ byte_vec packed_counts = { 0 };
	for (size_t first = 0; first < counts->rows.count; first += SLICE_ROWS)
		pack_counts(counts, first, setup->has_states, &packed_counts);
	compress_message(&profile.base, cursor_of(packed_counts.items, packed_counts.count), out);
}
