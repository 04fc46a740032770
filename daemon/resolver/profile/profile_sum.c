#include "daemon/resolver/profile/profile_sum.h"

#include "daemon/resolver/profile/writer/profile_writer.h"

/* The most warnings that a sound part can have: a resolver has a few dozen warning codes, and keeps
 * MAX_WARNINGS_PER_CODE of each. */
#define MAX_PART_WARNINGS 512

struct profile_sum {
	struct catalog catalog;
	struct epochs epochs;
	process_label_vec processes; /* the sum owns their arguments */
	uint64_t argument_bytes;
	thread_vec threads;
	struct map shared_codes; /* struct code, by hash_identity() and a hash of its bytes */
	struct map location_ids; /* by code, offset and inline frame; the catalog's key lacks the frame */
	/* Counts must be added in the order of time, so they wait here for the last part. */
	VEC(struct timed_row {
		uint64_t time_ns;
		struct count_row row;
	}) rows;
};

/* For each row of a part's tables, its id in the sum. Row 0, where it stands for none, stays 0. */
struct translation {
	u32_vec strings, methods, caveats, frames, codes, locations, stacks;
	uint32_t first_thread;
};

static void translation_clear(struct translation *ids)
{
	vec_free(&ids->strings);
	vec_free(&ids->methods);
	vec_free(&ids->caveats);
	vec_free(&ids->frames);
	vec_free(&ids->codes);
	vec_free(&ids->locations);
	vec_free(&ids->stacks);
}

struct profile_sum *profile_sum_new(void)
{
	struct profile_sum *sum = xcalloc(1, sizeof(*sum));
	/* No limit on names is needed here, since the resolvers have truncated them already. */
	catalog_init(&sum->catalog, MAX_PROFILE_BYTES);
	epochs_init(&sum->epochs);
	/* Stack 0, the empty one, refers to location 0, so that location must exist. */
	catalog_placeholder(&sum->catalog, UNKNOWN_NAME, UNKNOWN_NAME, 0);
	vec_at(&sum->processes, 0);
	vec_at(&sum->threads, 0);
	return sum;
}

void profile_sum_free(struct profile_sum *sum)
{
	if (!sum)
		return;
	vec_foreach(process, &sum->processes)
		free((void *)process->arguments.at);
	vec_free(&sum->processes);
	vec_free(&sum->threads);
	vec_free(&sum->rows);
	map_clear(&sum->shared_codes);
	map_clear(&sum->location_ids);
	epochs_clear(&sum->epochs);
	catalog_clear(&sum->catalog);
	free(sum);
}

static const char *text_of(const struct catalog *catalog, const struct translation *ids, uint32_t string)
{
	return catalog_text(catalog, ids->strings.items[string]);
}

static void add_names(struct catalog *catalog, const Hotasm__Profile *part, struct translation *ids)
{
	struct cursor strings = cursor_of(part->strings.data, part->strings.len);
	for (const char *text; cursor_string(&strings, &text) == 0;)
		vec_add(&ids->strings, catalog_string(catalog, text));
	vec_at(&ids->strings, 0);

	vec_at(&ids->methods, 0);
	for (size_t i = 1; i < part->n_method_names; i++)
		vec_add(&ids->methods, catalog_method(catalog, text_of(catalog, ids, part->method_names[i]),
						      text_of(catalog, ids, part->method_signatures[i])));
	vec_at(&ids->caveats, 0);
	for (size_t i = 1; i < part->n_caveats; i++)
		vec_add(&ids->caveats, catalog_caveat(catalog, text_of(catalog, ids, part->caveats[i]->code), "%s",
						      text_of(catalog, ids, part->caveats[i]->message)));
	vec_at(&ids->frames, 0);
	for (size_t i = 1; i < part->n_frame_methods; i++) {
		struct inline_frame frame = { ids->methods.items[part->frame_methods[i]],
					      ids->strings.items[part->frame_files[i]], part->frame_lines[i],
					      part->frame_bytecodes[i],
					      .parent = ids->frames.items[part->frame_parents[i]] };
		frame.operation = part->n_frame_operations ? ids->strings.items[part->frame_operations[i]] : 0;
		/* Two Java frames at one place can differ in their bytecodes, as a method's entry and its bci 0 do. */
		bool is_java = frame.bytecode >= 0;
		vec_add(&ids->frames, is_java ? catalog_copy_frame(catalog, frame) : catalog_frame(catalog, frame));
	}
	if (catalog->program_path == 0) {
		catalog->program_path = ids->strings.items[part->program_path];
		catalog->program_build_id = ids->strings.items[part->program_build_id];
	}
}

/* Converts a part's Code message to the sum's ids, without its bytes, lines and annotations. */
static struct code translate_code(const Hotasm__Code *in, const struct translation *ids)
{
	const uint32_t *strings = ids->strings.items;
	return (struct code){ .origin = strings[in->source],
			      .method = ids->methods.items[in->method],
			      .detail = strings[in->detail],
			      .path = strings[in->path],
			      .build_id = strings[in->build_id],
			      .caveat = ids->caveats.items[in->caveat],
			      .address = in->address,
			      .file_address = in->file_address,
			      .file_offset = in->file_offset,
			      .size = in->size,
			      .entry_distance = in->entry_distance,
			      .cut_from = in->cut_from ? ids->codes.items[in->cut_from - 1] + 1 : 0,
			      .layout = in->layout,
			      .decompiles = in->decompiles,
			      .recompiles = in->recompiles,
			      .isa = isa_of_profile(in->machine, in->is_32_bit),
			      .has_approximate_lines = in->has_approximate_lines,
			      .is_sampled = true };
}

/* The key by which parts share a function. It uses the build id in place of the path where there is one, since two root
 * directories can have one file at different paths. The caller adds a hash of the bytes, since they can also have
 * different files at one path. */
static uint64_t hash_identity(const struct code *code)
{
	const uint64_t fields[] = { code->origin,
				    code->method,
				    code->build_id,
				    code->build_id ? 0 : code->path,
				    code->path ? 0 : code->caveat,
				    code->file_address,
				    code->size,
				    code->cut_from != 0,
				    code->isa->elf_machine };
	return hash_bytes(fields, sizeof(fields));
}

static struct code *find_code(struct profile_sum *sum, const Hotasm__Code *in, const struct translation *ids)
{
	struct code wanted = translate_code(in, ids);
	bool can_be_shared = wanted.path != 0 || wanted.size == 0;
	uint64_t identity = hash_identity(&wanted), content = hash_bytes(in->data.data, in->data.len);
	struct code *code = can_be_shared ? map_get_pointer(&sum->shared_codes, identity, content) : NULL;
	if (code) {
		if (code->address != wanted.address)
			code->address = code->file_address;
		return code;
	}

	code = catalog_add_code(&sum->catalog, "", 0, 0, 0);
	wanted.id = code->id;
	*code = wanted;
	vec_append(&code->data, in->data.data, in->data.len);
	for (size_t i = 0; i < in->n_comment_offsets; i++)
		vec_add(&code->comments, { in->comment_offsets[i], ids->strings.items[in->comment_texts[i]] });
	for (size_t i = 0; i < in->n_note_offsets; i++)
		vec_add(&code->operand_notes, { in->note_offsets[i], ids->strings.items[in->note_texts[i]] });
	for (size_t i = 0; i < in->n_allocation_offsets; i++)
		vec_add(&code->allocations,
			{ in->allocation_offsets[i], ids->strings.items[in->allocation_classes[i]] });
	for (size_t i = 0; i < in->n_trap_reasons; i++)
		vec_add(&code->traps, { ids->strings.items[in->trap_reasons[i]], in->trap_counts[i] });
	for (size_t i = 0; i < in->n_target_offsets; i++)
		vec_add(&code->branch_targets, { in->target_offsets[i], ids->strings.items[in->target_names[i]] });
	if (can_be_shared)
		map_put_pointer(&sum->shared_codes, identity, content, code);
	return code;
}

static void add_codes(struct profile_sum *sum, const Hotasm__Profile *part, struct translation *ids)
{
	for (size_t i = 0; i < part->n_codes; i++) {
		const Hotasm__Code *in = part->codes[i];
		struct code *code = find_code(sum, in, ids);
		vec_add(&ids->codes, code->id);
		/* Shared code takes its lines from the first part that has any, since only some root directories may
		 * have the file's debug information. */
		if (code->line_offsets.count > 0)
			continue;
		for (size_t line = 0; line < in->n_line_offsets; line++)
			code_add_line(code, in->line_offsets[line], ids->frames.items[in->line_frames[line]]);
	}
}

static void add_stacks(struct profile_sum *sum, const Hotasm__Profile *part, struct translation *ids)
{
	for (size_t i = 0; i < part->n_location_codes; i++) {
		struct location location = { ids->codes.items[part->location_codes[i]], part->location_offsets[i],
					     ids->frames.items[part->location_frames[i]] };
		uint64_t place = (uint64_t)location.code << 32 | location.offset;
		uint64_t found = map_get(&sum->location_ids, place, location.frame);
		if (found == 0) {
			vec_add(&sum->catalog.locations, location);
			found = sum->catalog.locations.count;
			map_put(&sum->location_ids, place, location.frame, found);
		}
		vec_add(&ids->locations, (uint32_t)(found - 1));
	}
	vec_at(&ids->stacks, 0);
	for (size_t i = 1; i < part->n_stack_locations; i++)
		vec_add(&ids->stacks,
			stack_table_add(&sum->epochs.stacks, ids->locations.items[part->stack_locations[i]],
					ids->stacks.items[part->stack_parents[i]]));
}

/* A process that changed its user or root is in several parts. The writer makes one row of them. */
static void add_process(struct profile_sum *sum, const Hotasm__Process *in, const struct translation *ids)
{
	struct job_record job = { in->id,       in->parent_id, in->revision, (enum command_line_state)in->command_line,
				  in->start_ns, in->end_ns };
	void *arguments = in->arguments.len ? xcopy(in->arguments.data, in->arguments.len) : NULL;
	vec_add(&sum->processes,
		{ in->pid, ids->strings.items[in->name], job, in->has_ended,
		  .arguments = cursor_of(arguments, in->arguments.len), .cgroup = ids->strings.items[in->cgroup],
		  .is_kernel_thread = in->is_kernel_thread });
	sum->argument_bytes += in->arguments.len;
}

static void add_tasks(struct profile_sum *sum, const Hotasm__Profile *part, struct translation *ids)
{
	uint32_t first_process = (uint32_t)sum->processes.count;
	ids->first_thread = (uint32_t)sum->threads.count;
	for (size_t i = 0; i < part->n_processes; i++)
		add_process(sum, part->processes[i], ids);
	for (size_t i = 0; i < part->n_threads; i++) {
		const Hotasm__Thread *in = part->threads[i];
		vec_add(&sum->threads,
			{ first_process + in->process, in->tid, .name = ids->strings.items[in->name],
			  .java_state = ids->strings.items[in->java_state], .awaited = ids->strings.items[in->awaited],
			  .kernel_name = ids->strings.items[in->kernel_name],
			  .virtual_thread = ids->strings.items[in->virtual_thread],
			  .awaited_owner = in->awaited_owner ? ids->first_thread + in->awaited_owner - 1 : 0,
			  .has_allocated_bytes = in->has_allocated_bytes, .allocated_bytes = in->allocated_bytes,
			  .allocation_ns = in->allocation_ns, .is_allocation_partial = in->is_allocation_partial,
			  .cpu_ns = in->cpu_ns });
	}
}

/* A time of the trial, with its pauses, that lies both in the bucket and in the epoch of a count. */
static uint64_t time_of_count(const Hotasm__Profile *part, size_t row)
{
	if (part->n_epochs == 0)
		return part->count_buckets[row] * part->bucket_ns;
	const Hotasm__Epoch *first = part->epochs[0];
	const Hotasm__Epoch *epoch = part->epochs[part->n_count_epochs ? part->count_epochs[row] : 0];
	uint64_t bucket = (first->start_ns - first->paused_ns) / part->bucket_ns + part->count_buckets[row];
	uint64_t running_ns = MAX(bucket * part->bucket_ns, epoch->start_ns - epoch->paused_ns);
	return MIN(running_ns, epoch->end_ns - epoch->paused_ns - 1) + epoch->paused_ns;
}

static void add_counts(struct profile_sum *sum, const Hotasm__Profile *part, const struct translation *ids)
{
	for (size_t i = 0; i < part->n_count_buckets; i++) {
		struct count_row row = { .thread = ids->first_thread + part->count_threads[i],
					 .stack = ids->stacks.items[part->count_stacks[i]],
					 .event = (uint16_t)part->count_events[i],
					 .state = part->n_count_states ? (uint16_t)part->count_states[i] : 0,
					 .java_state = part->n_count_java_states
							       ? ids->strings.items[part->count_java_states[i]]
							       : 0,
					 .samples = part->count_samples[i],
					 .weight = part->count_weights[i] };
		vec_add(&sum->rows, { time_of_count(part, i), row });
	}
	if (part->n_count_buckets > 0)
		sum->epochs.bucket_ns = MAX(sum->epochs.bucket_ns, part->bucket_ns);
}

void profile_sum_warn(struct profile_sum *sum, const char *code, const char *message)
{
	catalog_warn(&sum->catalog, code, catalog_string(&sum->catalog, message), "%s", message);
}

static void add_warnings(struct profile_sum *sum, const Hotasm__Profile *part, const struct translation *ids)
{
	for (size_t i = 0; i < part->n_warnings && sum->catalog.warnings.count < MAX_PART_WARNINGS; i++) {
		const char *code = text_of(&sum->catalog, ids, part->warnings[i]->code);
		/* The coarse-timeline warning states a bucket width, and the sum's may be wider, so epochs_warn() words
		 * it anew. */
		if (streq(code, COARSE_TIMELINE_WARNING))
			sum->epochs.is_coarsened = true;
		else
			profile_sum_warn(sum, code, text_of(&sum->catalog, ids, part->warnings[i]->message));
	}
}

/* Whether a width is FIRST_BUCKET_NS times a power of two, as every resolver's is. Each bucket of one part then lies
 * within a single bucket of a coarser part. */
static bool is_bucket_width(uint64_t width_ns)
{
	return width_ns % FIRST_BUCKET_NS == 0 && __builtin_popcountll(width_ns / FIRST_BUCKET_NS) == 1;
}

int profile_sum_add(struct profile_sum *sum, const Hotasm__Profile *part)
{
	if (part->n_warnings > MAX_PART_WARNINGS || (part->n_count_buckets > 0 && !is_bucket_width(part->bucket_ns)))
		return -EBADMSG;
	_cleanup_(translation_clear) struct translation ids = { 0 };
	add_names(&sum->catalog, part, &ids);
	add_codes(sum, part, &ids);
	add_stacks(sum, part, &ids);
	add_tasks(sum, part, &ids);
	add_counts(sum, part, &ids);
	add_warnings(sum, part, &ids);
	return 0;
}

uint64_t profile_sum_writing_bytes(const struct profile_sum *sum)
{
	/* The sort copies sum->rows, and they take up to as much again in the counts and the profile. */
	return profile_writing_bytes(&sum->catalog, &sum->epochs, &sum->threads, sum->processes.count,
				     sum->argument_bytes) +
	       2 * sum->rows.count * sizeof(struct timed_row);
}

static int compare_times(const void *a, const void *b)
{
	const struct timed_row *x = a, *y = b;
	return COMPARE(x->time_ns, y->time_ns);
}

static void fill_epochs(struct profile_sum *sum, struct boundary_range boundaries, uint64_t end_ns)
{
	vec_sort(&sum->rows, compare_times);
	size_t row = vec_partition_point(&sum->rows, it->time_ns < boundaries.items->time_ns);
	for (size_t i = 0; i < boundaries.count && (i == 0 || boundaries.items[i].time_ns < end_ns); i++) {
		struct boundary_record boundary = boundaries.items[i];
		boundary.is_first = i == 0;
		epochs_cross(&sum->epochs, &boundary);
		uint64_t until_ns = i + 1 < boundaries.count ? MIN(boundaries.items[i + 1].time_ns, end_ns) : end_ns;
		for (; row < sum->rows.count && sum->rows.items[row].time_ns < until_ns; row++)
			epochs_add(&sum->epochs, sum->rows.items[row].time_ns, sum->rows.items[row].row);
	}
	epochs_seal(&sum->epochs, end_ns, BOUNDARY_LASTING);
	vec_free(&sum->rows);
}

void profile_sum_write(struct profile_sum *sum, const struct checkpoint_record *totals,
		       const struct setup_record *setup, struct boundary_range boundaries, byte_vec *out)
{
	fill_epochs(sum, boundaries, totals->time_ns);
	epochs_warn(&sum->epochs, &sum->catalog);
	_cleanup_(profile_writer_freep) struct profile_writer *writer = profile_writer_new();
	struct profile_source source = { &sum->catalog, &sum->epochs, &sum->processes, &sum->threads, totals, setup };
	struct cursor profile = profile_writer_write(writer, &source, epochs_since(&sum->epochs, 0));
	vec_append(out, profile.at, profile.left);
}
