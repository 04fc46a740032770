#include "daemon/resolver/profile/profile_writer.h"

#include "daemon/resolver/profile/code_writer.h"

/* The large tables are written so many rows at a time, and so are never copied to columns whole. */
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

/* Makes a column of a message from an expression in `row`, which points to each of the rows in turn. */
#define set_column(message, column, rows, value) \
	do { \
		(message)->n_##column = (rows)->count; \
		(message)->column = \
			(rows)->count ? allocate(memory, (rows)->count, sizeof(*(message)->column)) : NULL; \
		vec_foreach(row, rows) \
			(message)->column[row - (rows)->items] = (value); \
	} while (0)

/* The rows of one slice, from index `first` on. They are borrowed. */
#define slice_of(rows, first) \
	((__typeof__(*(rows))){ (rows)->items + (first), MIN((rows)->count - (first), SLICE_ROWS), 0 })

/* Fills a repeated field of a message with `total` empty submessages. */
#define set_messages(message, field, total, init) \
	do { \
		__typeof__(**(message)->field) *all_ = allocate(memory, total, sizeof(*all_)); \
		(message)->n_##field = (total); \
		(message)->field = allocate(memory, total, sizeof(void *)); \
		for (size_t i_ = 0; i_ < (total); i_++) \
			init((message)->field[i_] = &all_[i_]); \
	} while (0)

struct writer {
	struct catalog *catalog;
	struct cold_code cold;
	struct reached_rows rows;
	struct compressor *compressor;
};

static void write_warnings(pool *memory, struct reached_rows *rows, Hotasm__Profile *out)
{
	const struct catalog *catalog = rows->catalog;
	set_messages(out, warnings, catalog->warnings.count, hotasm__warning__init);
	for (size_t i = 0; i < out->n_warnings; i++) {
		out->warnings[i]->code = reached_string(rows, catalog->warnings.items[i].code);
		out->warnings[i]->message = reached_string(rows, catalog->warnings.items[i].message);
	}
	set_messages(out, caveats, catalog->caveats.count, hotasm__warning__init);
	for (size_t i = 0; i < out->n_caveats; i++) {
		out->caveats[i]->code = reached_string(rows, catalog->caveats.items[i].first);
		out->caveats[i]->message = reached_string(rows, catalog->caveats.items[i].second);
	}
}

/* A location as the profile has it: with its inline frame, and in its window if it lies in one. */
static struct location translate_location(struct writer *writer, struct location location)
{
	const struct code *code = writer->catalog->codes.items[location.code];
	size_t below = location.frame ? 0 : vec_partition_point(&code->line_offsets, *it <= location.offset);
	location.frame = reached_frame(&writer->rows, below ? code->line_frames.items[below - 1] : location.frame);
	ssize_t window = cold_code_window_at(&writer->cold, location);
	if (window >= 0) {
		location.code = (uint32_t)(writer->catalog->codes.count + (size_t)window);
		location.offset -= writer->cold.windows.items[window].start;
	}
	return location;
}

static void write_locations(struct writer *writer, size_t first)
{
	_cleanup_(pool_clear) pool blocks = { 0 };
	pool *memory = &blocks;
	_cleanup_vec_ VEC(struct location) rows = { 0 };
	for (size_t i = first; i < MIN(writer->catalog->locations.count, first + SLICE_ROWS); i++)
		vec_add(&rows, translate_location(writer, writer->catalog->locations.items[i]));
	Hotasm__Profile slice = HOTASM__PROFILE__INIT;
	set_column(&slice, location_codes, &rows, row->code);
	set_column(&slice, location_offsets, &rows, row->offset);
	set_column(&slice, location_frames, &rows, row->frame);
	compressor_add(writer->compressor, &slice.base);
}

static void write_frames(struct writer *writer, size_t first, bool has_operations)
{
	_cleanup_(pool_clear) pool blocks = { 0 };
	pool *memory = &blocks;
	__auto_type rows = slice_of(&writer->rows.frames, first);
	Hotasm__Profile slice = HOTASM__PROFILE__INIT;
	set_column(&slice, frame_methods, &rows, row->method);
	set_column(&slice, frame_files, &rows, row->file);
	set_column(&slice, frame_lines, &rows, row->line);
	set_column(&slice, frame_bytecodes, &rows, row->bytecode);
	set_column(&slice, frame_parents, &rows, row->parent);
	if (has_operations)
		set_column(&slice, frame_operations, &rows, row->operation);
	compressor_add(writer->compressor, &slice.base);
}

/* Writes the catalog, and ends the profile. It comes last, since all else may reach more of its strings. */
static void finish_with_catalog(struct writer *writer)
{
	struct reached_rows *rows = &writer->rows;
	code_writer_write(writer->catalog, &writer->cold, rows, writer->compressor);
	for (size_t first = 0; first < writer->catalog->locations.count; first += SLICE_ROWS)
		write_locations(writer, first);
	bool has_operations = false;
	vec_foreach(frame, &rows->frames)
		has_operations |= frame->operation != 0;
	for (size_t first = 0; first < rows->frames.count; first += SLICE_ROWS)
		write_frames(writer, first, has_operations);

	_cleanup_(pool_clear) pool blocks = { 0 };
	pool *memory = &blocks;
	Hotasm__Profile names = HOTASM__PROFILE__INIT;
	write_warnings(memory, rows, &names);
	names.program_path = reached_string(rows, writer->catalog->program_path);
	names.program_build_id = reached_string(rows, writer->catalog->program_build_id);
	set_column(&names, method_names, &rows->methods, row->first);
	set_column(&names, method_signatures, &rows->methods, row->second);
	names.strings = (ProtobufCBinaryData){ rows->strings.count, rows->strings.items };
	compressor_add(writer->compressor, &names.base);

	compressor_finish(writer->compressor);
	reached_rows_clear(rows);
	cold_code_clear(&writer->cold);
}

static void write_process(struct reached_rows *names, const struct process_label *process, Hotasm__Process *out)
{
	out->pid = process->pid;
	out->name = reached_string(names, process->name);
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
static uint32_t *write_processes(pool *memory, struct reached_rows *names, const process_label_vec *processes,
				 Hotasm__Profile *out)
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
			write_process(names, process, out->processes[rows[number]]);
	}
	return rows;
}

/* The sampler's numbers start at 1 and the profile's indexes at 0. */
static void write_tasks(pool *memory, struct reached_rows *names, const process_label_vec *processes,
			const thread_vec *threads, Hotasm__Profile *out)
{
	const uint32_t *process_rows = write_processes(memory, names, processes, out);
	size_t thread_count = threads->count ? threads->count - 1 : 0;
	set_messages(out, threads, thread_count, hotasm__thread__init);
	for (size_t i = 0; i < thread_count; i++) {
		const struct thread *thread = &threads->items[i + 1];
		out->threads[i]->process = process_rows[thread->process];
		out->threads[i]->tid = thread->tid;
		out->threads[i]->name = reached_string(names, thread->name);
		out->threads[i]->java_state = reached_string(names, thread->java_state);
		out->threads[i]->awaited = reached_string(names, thread->awaited);
		out->threads[i]->awaited_owner = thread->awaited_owner;
		out->threads[i]->kernel_name = reached_string(names, thread->kernel_name);
		out->threads[i]->virtual_thread = reached_string(names, thread->virtual_thread);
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

static void write_stacks(struct writer *writer, const struct counts *counts, size_t first)
{
	_cleanup_(pool_clear) pool blocks = { 0 };
	pool *memory = &blocks;
	_cleanup_vec_ VEC(struct stack_node) rows = { 0 };
	for (size_t id = first; id < MIN(first + SLICE_ROWS, stack_table_count(&counts->stacks)); id++)
		vec_add(&rows, stack_table_get(&counts->stacks, (uint32_t)id));
	Hotasm__Profile slice = HOTASM__PROFILE__INIT;
	set_column(&slice, stack_locations, &rows, row->location);
	set_column(&slice, stack_parents, &rows, row->parent);
	compressor_add(writer->compressor, &slice.base);
}

/* Writes the next slice of the counts. Returns whether there may be more. */
static bool write_counts(struct writer *writer, struct count_reader *reader, bool has_states)
{
	_cleanup_(pool_clear) pool blocks = { 0 };
	pool *memory = &blocks;
	_cleanup_vec_ VEC(struct count_row) rows = { 0 };
	vec_reserve(&rows, SLICE_ROWS);
	while (rows.count < SLICE_ROWS && count_reader_next(reader, &rows.items[rows.count]))
		rows.count++;
	Hotasm__Profile slice = HOTASM__PROFILE__INIT;
	set_column(&slice, count_buckets, &rows, row->bucket);
	set_column(&slice, count_threads, &rows, row->thread - 1);
	set_column(&slice, count_events, &rows, row->event);
	set_column(&slice, count_stacks, &rows, row->stack);
	set_column(&slice, count_samples, &rows, row->samples);
	set_column(&slice, count_weights, &rows, row->weight);
	if (has_states) {
		set_column(&slice, count_states, &rows, row->state);
		set_column(&slice, count_java_states, &rows, reached_string(&writer->rows, row->java_state));
	}
	compressor_add(writer->compressor, &slice.base);
	return rows.count == SLICE_ROWS;
}

uint64_t profile_writing_bytes(const struct catalog *catalog, const struct counts *counts, const thread_vec *threads,
			       size_t process_count, uint64_t argument_bytes)
{
	/* The factors are estimates in bytes for each row, which is compressed into an array that grows by half. Some
	 * are also renumbered, or added up to find the cold code. Strings and the bytes of code are left out: they take
	 * less here than in the catalog. */
	const uint64_t fixed_bytes = 4 * MIB;
	return fixed_bytes + 12 * stack_table_count(&counts->stacks) + 16 * counts->row_count +
	       64 * catalog->locations.count + 64 * catalog->frames.count + 128 * catalog->codes.count +
	       2 * sizeof(Hotasm__Thread) * threads->count + 2 * sizeof(Hotasm__Process) * process_count +
	       2 * argument_bytes;
}

static void write_trial(struct writer *writer, uint64_t bucket_ns, const process_label_vec *processes,
			const thread_vec *threads, const struct checkpoint_record *totals,
			const struct setup_record *setup)
{
	_cleanup_(pool_clear) pool blocks = { 0 };
	pool *memory = &blocks;
	Hotasm__Profile profile = HOTASM__PROFILE__INIT;
	profile.elapsed_ns = totals->elapsed_ns;
	profile.bucket_ns = bucket_ns;
	unsigned event_count = setup->event_count;
	profile.has_stacks = setup->has_stacks;
	set_messages(&profile, events, event_count, hotasm__event__init);
	for (unsigned i = 0; i < event_count; i++) {
		profile.events[i]->lost = totals->events[i].lost;
		profile.events[i]->precise = totals->events[i].precise;
		profile.events[i]->is_time = totals->events[i].is_time;
	}
	write_counters(memory, totals, &profile);
	write_tasks(memory, &writer->rows, processes, threads, &profile);
	compressor_add(writer->compressor, &profile.base);
}

void profile_write(struct catalog *catalog, const struct counts *counts, const process_label_vec *processes,
		   const thread_vec *threads, const struct checkpoint_record *totals, const struct setup_record *setup,
		   byte_vec *out)
{
	struct writer writer = { catalog, .compressor = compressor_new(out) };
	reached_rows_init(&writer.rows, catalog);
	/* Which code is cold shows only in the sum of the parts, so that is left to the merger. */
	if (!setup->keeps_whole_code && !totals->is_part)
		cold_code_find(catalog, counts, setup->event_count, &writer.cold);
	write_trial(&writer, counts->bucket_ns, processes, threads, totals, setup);
	for (size_t first = 0; first < stack_table_count(&counts->stacks); first += SLICE_ROWS)
		write_stacks(&writer, counts, first);
	struct count_reader reader = counts_read(counts);
	while (write_counts(&writer, &reader, setup->has_states))
		continue;
	finish_with_catalog(&writer);
}

void profile_write_catalog(struct catalog *catalog, byte_vec *out)
{
	struct writer writer = { catalog, .compressor = compressor_new(out) };
	reached_rows_init(&writer.rows, catalog);
	reached_rows_add_all(&writer.rows);
	finish_with_catalog(&writer);
}
