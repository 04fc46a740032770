/* --format pprof: a gzipped Profile message, as proto/profile.proto of github.com/google/pprof specifies it. Our
 * proto/pprof.proto has the fields that are used. There is one sample for each stack, thread and thread state, with one
 * value for each event. Instructions and the times of samples are left out. */

#include <ctype.h>
#include <libdeflate.h>

#include "client/profile/arena.h"
#include "client/render/render.h"
#include "common/os/proc.h"
#include "common/string_table.h"
#include "proto/pprof.pb-c.h"

struct writer {
	const struct summary *summary;
	const struct profile *profile;
	const struct call_tree *tree;
	struct arena *arena;
	struct string_table strings;
	struct map mapping_ids, function_ids, location_ids;
	VEC(Pprof__Mapping *) mappings;
	VEC(Pprof__Function *) functions;
	VEC(Pprof__Location *) locations;
	VEC(Pprof__Sample *) samples;
};

#define new_array(writer, type, count) ((type *)arena_adopt((writer)->arena, xcalloc(count, sizeof(type))))
#define new_message(writer, type, initial) ((type *)arena_adopt((writer)->arena, xcopy(&(type)initial, sizeof(type))))

static int64_t add_text(struct writer *writer, const char *text)
{
	return string_table_add(&writer->strings, text);
}

static int64_t add_string(struct writer *writer, uint32_t string)
{
	return add_text(writer, profile_string(writer->profile, string));
}

static Pprof__Mapping *new_mapping(struct writer *writer, const char *file, uint32_t build_id)
{
	Pprof__Mapping *mapping =
		*vec_add(&writer->mappings, new_message(writer, Pprof__Mapping, PPROF__MAPPING__INIT));
	mapping->id = writer->mappings.count;
	mapping->file = add_text(writer, file);
	mapping->build_id = add_string(writer, build_id);
	/* These flags say that the mapping is symbolized already. Without them, pprof would look for the binary. */
	mapping->has_functions = mapping->has_files = mapping->has_lines = mapping->has_inlined_frames = true;
	return mapping;
}

/* Returns the id of a code's mapping. There is one for each file and load address, and one for each origin of code that
 * is in no file, such as a JIT tier. */
static uint64_t add_mapping(struct writer *writer, const struct profile_code *code)
{
	uint64_t start = code->path ? code->address - code->file_offset : 0,
		 key = code->path ? code->path : code->origin;
	Pprof__Mapping *mapping = map_get_pointer(&writer->mapping_ids, key, start);
	if (!mapping) {
		mapping = new_mapping(writer, profile_string(writer->profile, (uint32_t)key), code->build_id);
		mapping->start = start;
		map_put_pointer(&writer->mapping_ids, key, start, mapping);
	}
	mapping->limit = MAX(mapping->limit, code->address + MAX(code->size, 1));
	return mapping->id;
}

/* Whether code belongs to the trial's executable. If the profile does not name that file, go by the trial's command,
 * which is the first 15 bytes of the file's name. */
static bool is_in_program(const struct profile *profile, const struct profile_code *code)
{
	if (code->path == 0)
		return false;
	if (profile->program_path)
		return code->path == profile->program_path && code->build_id == profile->program_build_id;
	return strncmp(base_name(profile_string(profile, code->path)), profile->trial->command, TASK_NAME_BYTES - 1) ==
	       0;
}

/* pprof takes the first mapping for the main binary: it names the profile after it, and gives it the file from
 * "pprof BINARY PROFILE". */
static void add_program_mapping(struct writer *writer)
{
	const struct profile *profile = writer->profile;
	for (size_t i = 0; i < profile->codes.count; i++) {
		if (is_in_program(profile, profile_code(profile, i))) {
			add_mapping(writer, profile_code(profile, i));
			return;
		}
	}
	if (profile->program_path)
		new_mapping(writer, profile_string(profile, profile->program_path), profile->program_build_id);
	else if (profile->codes.count > 0)
		new_mapping(writer, profile->trial->command, 0);
}

static Pprof__Line *make_line(struct writer *writer, const struct call_frame *frame)
{
	Pprof__Line *line = new_message(writer, Pprof__Line, PPROF__LINE__INIT);
	line->line = frame->line;
	const char *doubt = call_frame_doubt(frame);
	uint64_t key = 2 * (uint64_t)frame->method + strlen(doubt);
	line->function_id = map_get(&writer->function_ids, key, frame->file);
	if (line->function_id == 0) {
		Pprof__Function *function =
			*vec_add(&writer->functions, new_message(writer, Pprof__Function, PPROF__FUNCTION__INIT));
		function->id = line->function_id = writer->functions.count;
		_cleanup_free_ char *name = xasprintf("%s%s", doubt, profile_method(writer->profile, frame->method));
		function->name = add_text(writer, name);
		function->file = add_string(writer, frame->file);
		map_put(&writer->function_ids, key, frame->file, function->id);
	}
	return line;
}

static uint64_t add_location(struct writer *writer, uint32_t node)
{
	uint32_t index = writer->tree->nodes[node].location;
	bool is_approximate = writer->tree->nodes[node].is_approximate;
	uint64_t id = map_get(&writer->location_ids, index, is_approximate);
	if (id)
		return id;
	const struct profile_code *code = profile_code_at(writer->profile, index);
	Pprof__Location *location =
		*vec_add(&writer->locations, new_message(writer, Pprof__Location, PPROF__LOCATION__INIT));
	location->id = writer->locations.count;
	location->mapping_id = add_mapping(writer, code);
	location->address = code->address + profile_location(writer->profile, index).offset;
	map_put(&writer->location_ids, index, is_approximate, location->id);

	_cleanup_vec_ call_frame_vec frames = { 0 };
	call_tree_expand(writer->tree, node, &frames);
	location->lines = new_array(writer, Pprof__Line *, frames.count);
	vec_foreach(frame, &frames)
		location->lines[location->n_lines++] = make_line(writer, frame);
	return location->id;
}

static void add_label(struct writer *writer, Pprof__Sample *sample, const char *key, char *text_to_free)
{
	_cleanup_free_ char *text = text_to_free;
	Pprof__Label *label = sample->labels[sample->n_labels++] =
		new_message(writer, Pprof__Label, PPROF__LABEL__INIT);
	label->key = add_text(writer, key);
	label->text = add_text(writer, text);
}

static void add_sample(struct writer *writer, const struct totals_row *row)
{
	const struct profile *profile = writer->profile;
	Pprof__Sample *sample = *vec_add(&writer->samples, new_message(writer, Pprof__Sample, PPROF__SAMPLE__INIT));
	u64_vec ids = { 0 };
	bool is_approximate = false;
	for (uint32_t node = row->key[0]; node != 0; node = writer->tree->nodes[node].parent) {
		vec_add(&ids, add_location(writer, node));
		is_approximate |= writer->tree->nodes[node].is_approximate;
	}
	sample->n_location_ids = ids.count;
	sample->location_ids = arena_adopt(writer->arena, ids.items);
	sample->n_values = profile->event_count;
	sample->values = (int64_t *)row->totals.weight;

	const struct profile_thread *thread = profile_thread(profile, row->key[1]);
	sample->labels = new_array(writer, Pprof__Label *, 5);
	add_label(writer, sample, "thread", xstrdup(thread->name));
	add_label(writer, sample, "tid", xasprintf("%u", thread->tid));
	add_label(writer, sample, "pid", xasprintf("%u", profile_process(profile, thread->process)->pid));
	if (profile->has_states)
		add_label(writer, sample, "state", xstrdup(profile_state_name(row->key[2])));
	if (is_approximate)
		add_label(writer, sample, "lines", xstrdup("approximate"));
}

/* Pyroscope refuses a sample type with a hyphen, and files "cpu" as CPU time. That spelling cannot be the default,
 * since pprof's -sample_index and -diff_base match types by name. */
static int64_t add_sample_type(struct writer *writer, const char *event)
{
	if (writer->summary->view->pprof_names == PPROF_NAMES_PERF)
		return add_text(writer, event);
	_cleanup_free_ char *name =
		starts_with(event, "cpu-clock") ? xasprintf("cpu%s", event + strlen("cpu-clock")) : xstrdup(event);
	for (char *at = name; *at; at++)
		if (!isalnum((unsigned char)*at))
			*at = '_';
	return add_text(writer, name);
}

static void describe_trial(struct writer *writer, const warning_vec *warnings, Pprof__Profile *out)
{
	const struct summary *summary = writer->summary;
	const struct profile *profile = writer->profile;
	out->sample_types = new_array(writer, Pprof__ValueType *, profile->event_count);
	for (size_t i = 0; i < profile->event_count; i++) {
		Pprof__ValueType *type = out->sample_types[out->n_sample_types++] =
			new_message(writer, Pprof__ValueType, PPROF__VALUE_TYPE__INIT);
		type->type = add_sample_type(writer, profile->trial->events[i]);
		type->unit = add_text(writer, profile->events[i].is_time ? "nanoseconds" : "count");
	}
	size_t event = summary->main_event;
	out->period_type = out->sample_types[event];
	out->default_sample_type = out->period_type->type;
	out->period = (int64_t)(summary->total.weight[event] / MAX(summary->total.samples[event], 1));
	out->time_ns = (int64_t)(profile->trial->started_unix_ns + profile->trial->delay_ns + summary->from_ns);
	out->duration_ns = (int64_t)(summary->to_ns - summary->from_ns);
	out->comments = new_array(writer, int64_t, warnings->count);
	vec_foreach(warning, warnings)
		if (warning_applies(warning, OUTPUT_EXPORT))
			out->comments[out->n_comments++] = add_text(writer, warning->message);
}

static void write_gzip(const Pprof__Profile *message, FILE *out)
{
	size_t size = pprof__profile__get_packed_size(message);
	_cleanup_free_ uint8_t *packed = xreallocarray(NULL, size, 1);
	struct libdeflate_compressor *compressor = libdeflate_alloc_compressor(3);
	if (!compressor)
		_exit(EXIT_NO_MEMORY);
	size_t room = libdeflate_gzip_compress_bound(compressor, size);
	_cleanup_free_ uint8_t *compressed = xreallocarray(NULL, room, 1);
	fwrite(compressed, 1,
	       libdeflate_gzip_compress(compressor, packed, pprof__profile__pack(message, packed), compressed, room),
	       out);
	libdeflate_free_compressor(compressor);
}

#define hand_over(writer, message, list) \
	((message).n_##list = (writer).list.count, (message).list = arena_adopt((writer).arena, (writer).list.items))

void pprof_report_print(const struct analysis *analysis, FILE *out)
{
	const struct summary *summary = analysis->summary;
	const struct profile *profile = summary->profile;
	struct writer writer = { summary, profile, &analysis->call_tree, arena_new() };
	_cleanup_(totals_table_clear) struct totals_table rows = { 0 };
	for (size_t i = 0; i < profile->count_rows; i++) {
		struct profile_count count = profile_count(profile, i);
		if (summary_selects(summary, &count))
			totals_table_at(&rows, count.stack, count.thread, count.state)->weight[count.event] +=
				count.weight;
	}
	add_program_mapping(&writer);
	vec_foreach(row, &rows.rows)
		add_sample(&writer, row);

	Pprof__Profile message = PPROF__PROFILE__INIT;
	describe_trial(&writer, &analysis->warnings, &message);
	hand_over(writer, message, samples);
	hand_over(writer, message, mappings);
	hand_over(writer, message, locations);
	hand_over(writer, message, functions);
	message.strings = new_array(&writer, char *, string_table_count(&writer.strings));
	for (uint32_t id = 0; id < string_table_count(&writer.strings); id++)
		message.strings[message.n_strings++] = (char *)string_table_get(&writer.strings, id);
	write_gzip(&message, out);

	map_clear(&writer.mapping_ids);
	map_clear(&writer.function_ids);
	map_clear(&writer.location_ids);
	string_table_clear(&writer.strings);
	arena_free(writer.arena);
}
