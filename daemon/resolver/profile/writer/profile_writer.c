#include "daemon/resolver/profile/writer/profile_writer.h"

#include "daemon/resolver/profile/writer/count_writer.h"
#include "daemon/resolver/profile/writer/epoch_writer.h"
#include "daemon/resolver/profile/writer/location_writer.h"
#include "daemon/resolver/profile/writer/task_writer.h"

/* A smaller profile is written anew in a millisecond or two. */
#define MIN_EXTENDED_BYTES (128 * KIB)
/* Extensions pack less well, so a profile that someone waits for is written anew if they would have more than one part
 * in so many of its counts, or have of its bytes. */
#define MAX_EXTENDED_PARTS 4

/* A profile has two parts. The first has the tables that only gain rows, and ends at the compressor's mark. The second
 * has all that may change. All zeroes is a writer without a profile. */
struct profile_writer {
	struct compressor *compressor;
	struct reached_rows names;
	struct reached_stacks stacks;
	struct task_writer tasks;
	struct location_writer *locations;
	struct heat heat;
	uint64_t start_ns, end_ns, bucket_ns, first_bucket;
	uint64_t paused_ns; /* before start_ns */
	size_t profile_bytes;
	size_t base_bytes, base_rows; /* of the profile and of its counts, before it was extended */
	bool may_cut, has_epoch_column;
};

struct profile_writer *profile_writer_new(void)
{
	return xcalloc(1, sizeof(struct profile_writer));
}

void profile_writer_reset(struct profile_writer *writer)
{
	compressor_free(writer->compressor);
	reached_rows_clear(&writer->names);
	vec_free(&writer->stacks.groups);
	task_writer_clear(&writer->tasks);
	location_writer_free(writer->locations);
	heat_clear(&writer->heat);
	*writer = (struct profile_writer){ 0 };
}

void profile_writer_free(struct profile_writer *writer)
{
	if (writer)
		profile_writer_reset(writer);
	free(writer);
}

static void begin_profile(struct profile_writer *writer, struct catalog *catalog)
{
	profile_writer_reset(writer);
	writer->compressor = compressor_new();
	reached_rows_init(&writer->names, catalog);
	writer->locations = location_writer_new(&writer->names, writer->compressor);
}

static struct task_source tasks_of(const struct profile_writer *writer, const struct profile_source *source)
{
	return (struct task_source){ source->processes, source->threads, writer->start_ns - writer->paused_ns };
}

/* Which code is cold shows only in the sum of the parts, so that is left to the merger. */
static bool may_cut(const struct profile_source *source)
{
	return !source->setup->keeps_whole_code && !source->setup->omits_instructions && !source->totals->is_part;
}

static void reach_counts(struct profile_writer *writer, const struct profile_source *source, struct epoch_range range)
{
	const struct stack_table *table = &source->epochs->stacks;
	struct task_source tasks = tasks_of(writer, source);
	task_writer_prepare(&writer->tasks, &tasks);
	reached_stacks_prepare(&writer->stacks, table);
	vec_foreach(epoch, &range) {
		vec_foreach(run, &epoch->runs) {
			count_run_foreach(reader, run) {
				reached_stacks_add(&writer->stacks, reader.row.stack);
				task_writer_reach(&writer->tasks, reader.row.thread);
				heat_add(&writer->heat, stack_table_get(table, reader.row.stack).location, &reader.row);
			}
		}
	}
}

/* Writes the codes and the stacks that a range reaches. Returns false if they cannot follow those that have been
 * written, which leaves the profile unusable. */
static bool add_stacks(struct profile_writer *writer, const struct profile_source *source, struct epoch_range range)
{
	const struct stack_table *table = &source->epochs->stacks;
	heat_prepare(&writer->heat, source->catalog, source->setup->event_count);
	writer->heat.is_provisional = source->totals->is_routine;
	writer->heat.is_range = source->totals->is_range;
	_cleanup_free_ uint8_t *is_reached = xcalloc(source->catalog->locations.count, sizeof(*is_reached));
	reach_counts(writer, source, range);
	reached_stacks_close(&writer->stacks, table, is_reached);
	if (writer->stacks.is_out_of_order)
		return false;
	if (!location_writer_forget_changed(writer->locations, !source->totals->is_routine))
		return false;
	if (!location_writer_add(writer->locations, is_reached, &writer->heat, writer->may_cut))
		return false;
	reached_stacks_write(&writer->stacks, table, location_writer_rows(writer->locations), writer->compressor);
	return true;
}

static void write_totals(const struct profile_writer *writer, const struct profile_source *source,
			 struct epoch_range range)
{
	const struct checkpoint_record *totals = source->totals;
	Hotasm__Profile profile = HOTASM__PROFILE__INIT;
	profile.elapsed_ns = epoch_writer_is_plain(range) ? totals->elapsed_ns : epoch_range_running_ns(range);
	profile.origin_unix_ns = totals->origin_unix_ns;
	profile.bucket_ns = writer->bucket_ns;
	profile.has_stacks = source->setup->has_stacks;
	compressor_add(writer->compressor, &profile.base);
	for (unsigned i = 0; i < source->setup->event_count; i++) {
		Hotasm__Event out = HOTASM__EVENT__INIT;
		out.lost = totals->events[i].lost;
		out.precise = totals->events[i].precise;
		out.is_time = totals->events[i].is_time;
		compressor_add_element(writer->compressor, "events", &out.base);
	}
	for (size_t i = 0; i < MIN(totals->tally_count, MAX_COUNTED_EVENTS); i++) {
		const struct event_tally *tally = &totals->tallies[i];
		Hotasm__Counter out = HOTASM__COUNTER__INIT;
		out.count = tally->count;
		out.enabled_ns = tally->enabled_ns;
		out.running_ns = tally->running_ns;
		out.type = tally->type;
		out.config = tally->config;
		out.excludes_user = tally->excludes_user;
		out.excludes_kernel = tally->excludes_kernel;
		out.is_time = tally->is_time;
		out.is_on_some_cores = tally->is_on_some_cores;
		compressor_add_element(writer->compressor, "counters", &out.base);
	}
}

/* The strings come last, since all else may reach more of them. */
static struct cursor finish_profile(struct profile_writer *writer)
{
	struct reached_rows *names = &writer->names;
	location_writer_finish(writer->locations);
	reached_rows_write_operations(names, writer->compressor);
	vec_foreach(warning, &names->catalog->warnings) {
		Hotasm__Warning out = HOTASM__WARNING__INIT;
		out.code = reached_string(names, warning->code);
		out.message = reached_string(names, warning->message);
		compressor_add_element(writer->compressor, "warnings", &out.base);
	}
	Hotasm__Profile profile = HOTASM__PROFILE__INIT;
	profile.program_path = reached_string(names, names->catalog->program_path);
	profile.program_build_id = reached_string(names, names->catalog->program_build_id);
	compressor_add(writer->compressor, &profile.base);
	compressor_add_bytes(writer->compressor, "strings", reached_rows_strings(names));
	struct cursor bytes = compressor_finish(writer->compressor);
	writer->profile_bytes = bytes.left;
	return bytes;
}

/* Writes all that follows add_stacks(). The counts of the first `written` epochs are there already. */
static struct cursor add_counts_and_finish(struct profile_writer *writer, const struct profile_source *source,
					   struct epoch_range range, size_t written)
{
	struct count_numbering numbering = { &writer->stacks,
					     writer->tasks.thread_rows.items,
					     &writer->names,
					     writer->first_bucket,
					     source->setup->has_states,
					     writer->has_epoch_column,
					     epoch_writer_row(range, written) };
	count_writer_write((struct epoch_range){ range.items + written, range.count - written }, &numbering,
			   writer->compressor);
	reached_rows_write(&writer->names, writer->compressor);
	compressor_mark(writer->compressor);
	writer->end_ns = range.count ? range.items[range.count - 1].end_ns : 0;

	write_totals(writer, source, range);
	epoch_writer_write(range, &writer->names, writer->compressor);
	struct task_source tasks = tasks_of(writer, source);
	task_writer_write(&writer->tasks, &tasks, &writer->names, writer->compressor);
	return finish_profile(writer);
}

static size_t count_rows(struct epoch_range range)
{
	size_t rows = 0;
	vec_foreach(epoch, &range)
		vec_foreach(run, &epoch->runs)
			rows += run->row_count;
	return rows;
}

struct cursor profile_writer_write(struct profile_writer *writer, const struct profile_source *source,
				   struct epoch_range range)
{
	begin_profile(writer, source->catalog);
	/* An empty range starts where the next epoch does, which may be the open one. */
	writer->start_ns = range.items->start_ns;
	writer->paused_ns = range.items->paused_ns;
	writer->has_epoch_column = epoch_writer_row_count(range) > 1;
	writer->bucket_ns = source->epochs->bucket_ns;
	writer->first_bucket = epochs_first_bucket(source->epochs, range.items);
	writer->may_cut = may_cut(source);
	add_stacks(writer, source, range);
	struct cursor profile = add_counts_and_finish(writer, source, range, 0);
	writer->base_bytes = profile.left;
	writer->base_rows = count_rows(range);
	return profile;
}

static bool is_mostly_base(size_t base, size_t all)
{
	return base >= all - all / MAX_EXTENDED_PARTS;
}

/* A routine checkpoint is only kept in case of a crash, so it may be larger. The merger would take the first row that a
 * part has for a code, and not the latest. */
static bool is_worth_extending(const struct profile_writer *writer, const struct profile_source *source,
			       struct epoch_range range)
{
	if (writer->profile_bytes < MIN_EXTENDED_BYTES)
		return false;
	if (source->totals->is_routine)
		return true;
	return !source->totals->is_part && is_mostly_base(writer->base_rows, count_rows(range)) &&
	       is_mostly_base(writer->base_bytes, writer->profile_bytes);
}

static bool is_base_for(const struct profile_writer *writer, const struct profile_source *source,
			struct epoch_range range)
{
	return is_worth_extending(writer, source, range) && writer->start_ns == range.items->start_ns &&
	       writer->bucket_ns == source->epochs->bucket_ns && writer->may_cut == may_cut(source) &&
	       writer->has_epoch_column == (epoch_writer_row_count(range) > 1) &&
	       !task_writer_has_lost_threads(&writer->tasks, source->threads);
}

struct cursor profile_writer_extend(struct profile_writer *writer, const struct profile_source *source,
				    struct epoch_range range)
{
	size_t written = vec_partition_point(&range, it->end_ns <= writer->end_ns);
	struct epoch_range rest = { range.items + written, range.count - written };
	bool follows = written > 0 && range.items[written - 1].end_ns == writer->end_ns;
	if (follows && is_base_for(writer, source, range) && add_stacks(writer, source, rest))
		return add_counts_and_finish(writer, source, range, written);
	return profile_writer_write(writer, source, range);
}

uint64_t profile_writing_bytes(const struct catalog *catalog, const struct epochs *epochs, const thread_vec *threads,
			       size_t process_count, uint64_t argument_bytes)
{
	/* The factors are estimates in bytes for each row, which is compressed into an array that grows by half. Some
	 * are also renumbered, or added up to find the cold code. Strings and the bytes of code are left out: they take
	 * less here than in the catalog. */
	const uint64_t fixed_bytes = 4 * MIB;
	return fixed_bytes + 12 * stack_table_count(&epochs->stacks) + 16 * epochs->row_count +
	       64 * (catalog->locations.count + catalog->frames.count + threads->count) +
	       128 * (catalog->codes.count + process_count) + 2 * argument_bytes;
}

void profile_write_catalog(struct catalog *catalog, byte_vec *out)
{
	_cleanup_(profile_writer_reset) struct profile_writer writer = { 0 };
	begin_profile(&writer, catalog);
	reached_rows_add_all(&writer.names);
	location_writer_add_all(writer.locations);
	reached_rows_write(&writer.names, writer.compressor);
	struct cursor bytes = finish_profile(&writer);
	vec_append(out, bytes.at, bytes.left);
}
