#include "client/profile/profile_join.h"

#include <zstd.h>

#include "client/profile/arena.h"
#include "client/profile/joined_codes.h"

/* The columns of numbers that are made here. */
enum joined_column {
	LOCATION_CODES = COUNT_COLUMNS,
	LOCATION_OFFSETS,
	LOCATION_FRAMES,
	STACK_LOCATIONS,
	STACK_PARENTS,
	JOINED_COLUMNS
};

struct join {
	Hotasm__Profile message;
	struct arena *arena; /* holds the message's small messages */
	VEC(struct join_part) parts;
	struct joined_names names;
	struct joined_codes *codes;
	u32_vec columns[JOINED_COLUMNS]; /* also by enum count_column, but for the next two */
	VEC(uint64_t) samples, weights;
	VEC(Hotasm__Process *) processes;
	VEC(Hotasm__Thread *) threads;
	VEC(Hotasm__Epoch *) epochs;
	VEC(Hotasm__Event *) events;
	VEC(Hotasm__Warning *) warnings;
	struct map location_rows, stack_rows, process_rows, thread_rows; /* each gives a row plus 1 */
	uint64_t first_bucket;
};

#define copy_message(join, message) \
	memcpy(arena_allocate((join)->arena, sizeof(*(message))), message, sizeof(*(message)))

static void join_clear(struct join *join)
{
	joined_codes_free(join->codes);
	joined_names_clear(&join->names);
	vec_foreach(part, &join->parts)
		join_part_clear(part);
	vec_free(&join->parts);
	for (size_t i = 0; i < JOINED_COLUMNS; i++)
		vec_free(&join->columns[i]);
	vec_free(&join->samples);
	vec_free(&join->weights);
	vec_free(&join->processes);
	vec_free(&join->threads);
	vec_free(&join->epochs);
	vec_free(&join->events);
	vec_free(&join->warnings);
	map_clear(&join->location_rows);
	map_clear(&join->stack_rows);
	map_clear(&join->process_rows);
	map_clear(&join->thread_rows);
	arena_free(join->arena);
}

/* The row that has a key, or else `next`, which then has it. */
static uint32_t claim_row(struct map *rows, uint64_t a, uint64_t b, size_t next)
{
	uint64_t found = map_get(rows, a, b);
	if (found == 0)
		map_put(rows, a, b, next + 1);
	return (uint32_t)(found ? found - 1 : next);
}

static uint32_t add_location(struct join *join, struct profile_location location)
{
	size_t next = join->columns[LOCATION_CODES].count;
	uint32_t row =
		claim_row(&join->location_rows, (uint64_t)location.code << 32 | location.offset, location.frame, next);
	if (row == next) {
		vec_add(&join->columns[LOCATION_CODES], location.code);
		vec_add(&join->columns[LOCATION_OFFSETS], location.offset);
		vec_add(&join->columns[LOCATION_FRAMES], location.frame);
	}
	return row;
}

static void add_stacks(struct join *join, size_t part, u32_vec *ret)
{
	const struct profile *profile = join->parts.items[part].profile;
	_cleanup_vec_ u32_vec locations = { 0 };
	for (uint32_t id = 0; id < profile->location_count; id++)
		vec_add(&locations, add_location(join, joined_codes_locate(join->codes, part, id)));
	vec_at(ret, 0);
	for (uint32_t id = 1; id < profile->stack_count; id++) {
		struct profile_stack stack = profile_stack(profile, id);
		uint32_t location = *vec_at(&locations, stack.location), parent = ret->items[stack.parent];
		/* Row 0 stands for no stack. */
		uint32_t row = claim_row(&join->stack_rows, location, parent, join->stack_rows.count + 1);
		*vec_at(&join->columns[STACK_LOCATIONS], row) = location;
		*vec_at(&join->columns[STACK_PARENTS], row) = parent;
		vec_add(ret, row);
	}
}

static uint32_t add_process(struct join *join, const struct join_part *part, const Hotasm__Process *in)
{
	uint32_t row = claim_row(&join->process_rows, in->id, in->id ? 0 : in->pid, join->processes.count);
	Hotasm__Process *out = copy_message(join, in);
	out->name = part->strings.items[in->name];
	out->cgroup = part->strings.items[in->cgroup];
	*vec_at(&join->processes, row) = out;
	return row;
}

/* It leaves out what only a snapshot has. */
static uint32_t add_thread(struct join *join, const struct join_part *part, const Hotasm__Thread *in, uint32_t process)
{
	uint32_t row = claim_row(&join->thread_rows, process, in->tid, join->threads.count);
	if (row == join->threads.count)
		vec_add(&join->threads, copy_message(join, &(Hotasm__Thread)HOTASM__THREAD__INIT));
	Hotasm__Thread *out = join->threads.items[row];
	out->process = process;
	out->tid = in->tid;
	out->name = part->strings.items[in->name];
	out->kernel_name = part->strings.items[in->kernel_name];
	out->cpu_ns += in->cpu_ns;
	out->has_allocated_bytes |= in->has_allocated_bytes;
	out->allocated_bytes += in->allocated_bytes;
	out->allocation_ns += in->allocation_ns;
	out->is_allocation_partial |= in->is_allocation_partial;
	return row;
}

static void add_tasks(struct join *join, const struct join_part *part, u32_vec *ret_threads)
{
	const Hotasm__Profile *data = part->profile->data;
	_cleanup_vec_ u32_vec processes = { 0 };
	for (size_t i = 0; i < data->n_processes; i++)
		vec_add(&processes, add_process(join, part, data->processes[i]));
	for (size_t i = 0; i < data->n_threads; i++)
		vec_add(ret_threads,
			add_thread(join, part, data->threads[i], *vec_at(&processes, data->threads[i]->process)));
}

static void add_epochs(struct join *join, const struct join_part *part)
{
	const struct profile_time *time = &part->profile->time;
	vec_foreach(epoch, &time->epochs) {
		Hotasm__Epoch out = HOTASM__EPOCH__INIT;
		out.label = part->strings.items[time->phase_names.items[epoch->phase]];
		out.start_ns = epoch->start_ns + epoch->paused_ns;
		out.end_ns = epoch->end_ns + epoch->paused_ns;
		out.paused_ns = epoch->paused_ns;
		vec_add(&join->epochs, copy_message(join, &out));
	}
	join->message.elapsed_ns += part->profile->elapsed_ns;
}

static void add_samples(struct join *join, size_t index)
{
	const struct join_part *part = &join->parts.items[index];
	const struct profile *profile = part->profile;
	_cleanup_vec_ u32_vec stacks = { 0 }, threads = { 0 };
	uint32_t first_epoch = (uint32_t)join->epochs.count;
	add_stacks(join, index, &stacks);
	add_tasks(join, part, &threads);
	add_epochs(join, part);
	for (size_t row = 0; row < profile->count_rows; row++) {
		struct profile_count count = profile_count(profile, row);
		uint64_t time_ns = profile->time.first_bucket_ns + count.bucket * profile->bucket_ns;
		uint64_t bucket = time_ns / join->message.bucket_ns - join->first_bucket;
		vec_add(&join->columns[COUNT_BUCKETS], (uint32_t)MIN(bucket, MAX_BUCKETS - 1));
		vec_add(&join->columns[COUNT_THREADS], *vec_at(&threads, count.thread));
		vec_add(&join->columns[COUNT_EVENTS], count.event);
		vec_add(&join->columns[COUNT_STACKS], stacks.items[count.stack]);
		vec_add(&join->columns[COUNT_EPOCHS], first_epoch + count.epoch);
		vec_add(&join->samples, count.samples);
		vec_add(&join->weights, count.weight);
		if (profile->has_states) {
			vec_add(&join->columns[COUNT_STATES], count.state);
			vec_add(&join->columns[COUNT_JAVA_STATES], part->strings.items[count.java_state]);
		}
	}
}

/* The buckets are the widest of any part, or wider if there would be too many. */
static void choose_buckets(struct join *join)
{
	uint64_t start_ns = UINT64_MAX, end_ns = 0, bucket_ns = 1;
	vec_foreach(part, &join->parts) {
		bucket_ns = MAX(bucket_ns, part->profile->bucket_ns);
		if (part->profile->elapsed_ns == 0)
			continue;
		start_ns = MIN(start_ns, part->profile->time.start_ns);
		end_ns = MAX(end_ns, part->profile->time.end_ns);
	}
	start_ns = MIN(start_ns, end_ns);
	while (end_ns / bucket_ns - start_ns / bucket_ns >= MAX_BUCKETS)
		bucket_ns *= 2;
	join->message.bucket_ns = bucket_ns;
	join->first_bucket = start_ns / bucket_ns;
}

static void add_totals(struct join *join, const struct join_part *newest)
{
	const Hotasm__Profile *data = newest->profile->data;
	const uint32_t *strings = newest->strings.items;
	join->message.has_stacks = data->has_stacks;
	join->message.origin_unix_ns = data->origin_unix_ns;
	join->message.program_path = strings[data->program_path];
	join->message.program_build_id = strings[data->program_build_id];
	for (size_t i = 0; i < data->n_warnings; i++) {
		Hotasm__Warning *out = *vec_add(&join->warnings, copy_message(join, data->warnings[i]));
		out->code = strings[out->code];
		out->message = strings[out->message];
	}
	for (size_t i = 0; i < data->n_events; i++) {
		Hotasm__Event *out = *vec_add(&join->events, copy_message(join, data->events[i]));
		for (const struct join_part *part = join->parts.items; part < newest; part++)
			out->lost += part->profile->events[i].lost;
	}
}

static void write_tables(struct join *join)
{
	Hotasm__Profile *message = &join->message;
	joined_names_write(&join->names, message);
	joined_codes_write(join->codes, message);
	set_column(message, location_codes, &join->columns[LOCATION_CODES]);
	set_column(message, location_offsets, &join->columns[LOCATION_OFFSETS]);
	set_column(message, location_frames, &join->columns[LOCATION_FRAMES]);
	set_column(message, stack_locations, &join->columns[STACK_LOCATIONS]);
	set_column(message, stack_parents, &join->columns[STACK_PARENTS]);
	set_column(message, count_buckets, &join->columns[COUNT_BUCKETS]);
	set_column(message, count_threads, &join->columns[COUNT_THREADS]);
	set_column(message, count_events, &join->columns[COUNT_EVENTS]);
	set_column(message, count_stacks, &join->columns[COUNT_STACKS]);
	set_column(message, count_states, &join->columns[COUNT_STATES]);
	set_column(message, count_java_states, &join->columns[COUNT_JAVA_STATES]);
	if (join->epochs.count > 1)
		set_column(message, count_epochs, &join->columns[COUNT_EPOCHS]);
	set_column(message, count_samples, &join->samples);
	set_column(message, count_weights, &join->weights);
	set_column(message, processes, &join->processes);
	set_column(message, threads, &join->threads);
	set_column(message, epochs, &join->epochs);
	set_column(message, events, &join->events);
	set_column(message, warnings, &join->warnings);
}

static void pack_joined(struct profile *const *parts, size_t count, byte_vec *ret)
{
	_cleanup_(join_clear) struct join join = { HOTASM__PROFILE__INIT, arena_new() };
	for (size_t i = 0; i < count; i++)
		joined_names_add(&join.names, parts[i], vec_at(&join.parts, i));
	join.codes = joined_codes_new(join.parts.items, count);
	choose_buckets(&join);
	/* A range that lies within a pause or the delay has no epoch. */
	for (size_t i = 0; i < count; i++)
		if (parts[i]->elapsed_ns > 0)
			add_samples(&join, i);
	assert(join.parts.items && count > 0);
	add_totals(&join, &join.parts.items[count - 1]);
	write_tables(&join);

	vec_reserve(ret, hotasm__profile__get_packed_size(&join.message));
	ret->count = hotasm__profile__pack(&join.message, ret->items);
}

/* Going through a file gives the result every check that a profile gets. The lowest level is hardly more than a
 * copy. */
int profile_join(struct profile *const *parts, size_t count, struct profile **ret, struct failure *failure)
{
	assert(count > 0);
	_cleanup_vec_ byte_vec packed = { 0 }, file = { 0 };
	pack_joined(parts, count, &packed);
	profile_file_compress(parts[count - 1]->trial, cursor_of(packed.items, packed.count), ZSTD_minCLevel(), &file);
	vec_free(&packed);
	return profile_parse(cursor_of(file.items, file.count), ret, failure);
}
