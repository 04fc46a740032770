#include "client/render/pprof/pprof_builder.h"

#include <ctype.h>
#include <libdeflate.h>

#include "common/os/proc.h"

/* The most that each part takes when it is packed, with its tag and length. An id takes up to 4 bytes. */
#define STRING_BYTES 6
#define MAPPING_BYTES 48
#define FUNCTION_BYTES 17
#define LOCATION_BYTES 25
#define LINE_BYTES 13
#define SAMPLE_BYTES 12
#define VALUE_BYTES 10
#define ID_BYTES 4
#define LABEL_BYTES 12

void pprof_rows_sum(const struct summary *summary, struct totals_table *ret)
{
	for (size_t i = 0; i < summary->profile->count_rows; i++) {
		struct profile_count count = profile_count(summary->profile, i);
		if (!summary_selects(summary, &count))
			continue;
		struct totals *totals = totals_table_at(ret, count.stack, count.thread, count.state);
		totals->samples[count.event] += count.samples;
		totals->weight[count.event] += count.weight;
	}
}

/* Pyroscope refuses a sample type with a hyphen, and files "cpu" as CPU time. That spelling cannot be the default,
 * since pprof's -sample_index and -diff_base match types by name. */
char *pprof_pyroscope_name(const char *event)
{
	char *name = starts_with(event, "cpu-clock") ? xasprintf("cpu%s", event + strlen("cpu-clock")) : xstrdup(event);
	for (char *at = name; *at; at++)
		if (!isalnum((unsigned char)*at))
			*at = '_';
	return name;
}

void pprof_gzip(const ProtobufCMessage *message, int level, byte_vec *out)
{
	size_t size = protobuf_c_message_get_packed_size(message);
	_cleanup_free_ uint8_t *packed = xreallocarray(NULL, size, 1);
	protobuf_c_message_pack(message, packed);
	struct libdeflate_compressor *compressor = libdeflate_alloc_compressor(level);
	if (!compressor)
		_exit(EXIT_NO_MEMORY);
	size_t room = libdeflate_gzip_compress_bound(compressor, size);
	_cleanup_free_ uint8_t *compressed = xreallocarray(NULL, room, 1);
	vec_append(out, compressed, libdeflate_gzip_compress(compressor, packed, size, compressed, room));
	libdeflate_free_compressor(compressor);
}

struct pprof_builder pprof_builder_make(const struct call_tree *tree)
{
	return (struct pprof_builder){ .profile = tree->profile, .tree = tree, .arena = arena_new() };
}

void pprof_builder_clear(struct pprof_builder *builder)
{
	map_clear(&builder->mapping_ids);
	map_clear(&builder->function_ids);
	map_clear(&builder->location_ids);
	vec_free(&builder->mappings);
	vec_free(&builder->functions);
	vec_free(&builder->locations);
	vec_free(&builder->location_nodes);
	vec_free(&builder->samples);
	string_table_clear(&builder->strings);
	arena_free(builder->arena);
}

int64_t pprof_builder_add_text(struct pprof_builder *builder, const char *text)
{
	uint32_t count = string_table_count(&builder->strings), id = string_table_add(&builder->strings, text);
	if (id == count)
		builder->bytes += STRING_BYTES + strlen(text);
	return id;
}

static int64_t add_string(struct pprof_builder *builder, uint32_t string)
{
	return pprof_builder_add_text(builder, profile_string(builder->profile, string));
}

static Pprof__Mapping *new_mapping(struct pprof_builder *builder, const char *file, uint32_t build_id)
{
	Pprof__Mapping *mapping =
		*vec_add(&builder->mappings, arena_message(builder->arena, Pprof__Mapping, PPROF__MAPPING__INIT));
	builder->bytes += MAPPING_BYTES;
	mapping->id = builder->mappings.count;
	mapping->file = pprof_builder_add_text(builder, file);
	mapping->build_id = add_string(builder, build_id);
	/* These flags say that the mapping is symbolized already. Without them, pprof would look for the binary. */
	mapping->has_functions = mapping->has_files = mapping->has_lines = mapping->has_inlined_frames = true;
	return mapping;
}

/* Returns the id of a code's mapping. There is one for each file and load address, and one for each origin of code that
 * is in no file, such as a JIT tier. In two containers, one path can name two files: their build ids tell. */
static uint64_t add_mapping(struct pprof_builder *builder, const struct profile_code *code)
{
	uint32_t name = code->path ? code->path : code->origin;
	uint64_t start = code->path ? code->address - code->file_offset : 0,
		 key = (uint64_t)code->build_id << 32 | name;
	Pprof__Mapping *mapping = map_get_pointer(&builder->mapping_ids, key, start);
	if (!mapping) {
		mapping = new_mapping(builder, profile_string(builder->profile, name), code->build_id);
		mapping->start = start;
		map_put_pointer(&builder->mapping_ids, key, start, mapping);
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

void pprof_builder_add_program(struct pprof_builder *builder)
{
	const struct profile *profile = builder->profile;
	for (size_t i = 0; i < profile->codes.count; i++) {
		if (is_in_program(profile, profile_code(profile, i))) {
			add_mapping(builder, profile_code(profile, i));
			return;
		}
	}
	if (profile->program_path)
		new_mapping(builder, profile_string(profile, profile->program_path), profile->program_build_id);
	else if (profile->codes.count > 0)
		new_mapping(builder, profile->trial->command, 0);
}

static Pprof__Line *make_line(struct pprof_builder *builder, const struct call_frame *frame)
{
	Pprof__Line *line = arena_message(builder->arena, Pprof__Line, PPROF__LINE__INIT);
	builder->bytes += LINE_BYTES;
	line->line = frame->line;
	const char *doubt = call_frame_doubt(frame);
	uint64_t key = 2 * (uint64_t)frame->method + strlen(doubt);
	line->function_id = map_get(&builder->function_ids, key, frame->file);
	if (line->function_id == 0) {
		Pprof__Function *function = *vec_add(
			&builder->functions, arena_message(builder->arena, Pprof__Function, PPROF__FUNCTION__INIT));
		builder->bytes += FUNCTION_BYTES;
		function->id = line->function_id = builder->functions.count;
		_cleanup_free_ char *name = xasprintf("%s%s", doubt, profile_method(builder->profile, frame->method));
		function->name = pprof_builder_add_text(builder, name);
		function->file = add_string(builder, frame->file);
		map_put(&builder->function_ids, key, frame->file, function->id);
	}
	return line;
}

static uint64_t add_location(struct pprof_builder *builder, uint32_t node)
{
	const struct call_node *at = &builder->tree->nodes[node];
	struct profile_location place = profile_location(builder->profile, at->location);
	/* Without their addresses, the instructions of one line are one location. */
	uint64_t key = builder->omits_addresses ? (uint64_t)place.code << 32 | place.frame : at->location;
	uint64_t id = map_get(&builder->location_ids, key, at->is_approximate);
	if (id)
		return id;
	const struct profile_code *code = profile_code(builder->profile, place.code);
	Pprof__Location *location =
		*vec_add(&builder->locations, arena_message(builder->arena, Pprof__Location, PPROF__LOCATION__INIT));
	vec_add(&builder->location_nodes, node);
	builder->bytes += LOCATION_BYTES;
	location->id = builder->locations.count;
	location->mapping_id = add_mapping(builder, code);
	location->address = builder->omits_addresses ? 0 : code->address + place.offset;
	map_put(&builder->location_ids, key, at->is_approximate, location->id);

	_cleanup_vec_ call_frame_vec frames = { 0 };
	call_tree_expand(builder->tree, node, &frames);
	location->lines = arena_array(builder->arena, Pprof__Line *, frames.count);
	vec_foreach(frame, &frames)
		location->lines[location->n_lines++] = make_line(builder, frame);
	return location->id;
}

bool pprof_builder_add_stack(struct pprof_builder *builder, uint32_t node, u64_vec *ids)
{
	bool is_approximate = false;
	for (; node != 0; node = builder->tree->nodes[node].parent) {
		vec_add(ids, add_location(builder, node));
		builder->bytes += ID_BYTES;
		is_approximate |= builder->tree->nodes[node].is_approximate;
	}
	return is_approximate;
}

void pprof_builder_add_label(struct pprof_builder *builder, Pprof__Sample *sample, const char *key, const char *text)
{
	assert(sample->n_labels < PPROF_MAX_LABELS);
	Pprof__Label *label = sample->labels[sample->n_labels++] =
		arena_message(builder->arena, Pprof__Label, PPROF__LABEL__INIT);
	builder->bytes += LABEL_BYTES;
	label->key = pprof_builder_add_text(builder, key);
	label->text = pprof_builder_add_text(builder, text);
}

Pprof__Sample *pprof_builder_add_sample(struct pprof_builder *builder, const struct totals_row *row)
{
	Pprof__Sample *sample =
		*vec_add(&builder->samples, arena_message(builder->arena, Pprof__Sample, PPROF__SAMPLE__INIT));
	u64_vec ids = { 0 };
	bool is_approximate = pprof_builder_add_stack(builder, row->key[0], &ids);
	sample->n_location_ids = ids.count;
	sample->location_ids = arena_adopt(builder->arena, ids.items);
	sample->n_values = builder->profile->event_count;
	sample->values = (int64_t *)row->totals.weight;
	builder->bytes += SAMPLE_BYTES + sample->n_values * VALUE_BYTES;

	sample->labels = arena_array(builder->arena, Pprof__Label *, PPROF_MAX_LABELS);
	if (builder->profile->has_states)
		pprof_builder_add_label(builder, sample, "state", profile_state_name(row->key[2]));
	if (is_approximate)
		pprof_builder_add_label(builder, sample, "lines", "approximate");
	return sample;
}

void pprof_builder_set_types(struct pprof_builder *builder, const struct summary *summary, enum pprof_names names,
			     Pprof__Profile *message)
{
	const struct profile *profile = builder->profile;
	message->sample_types = arena_array(builder->arena, Pprof__ValueType *, profile->event_count);
	for (size_t i = 0; i < profile->event_count; i++) {
		const char *event = profile->trial->events[i];
		_cleanup_free_ char *name = names == PPROF_NAMES_PERF ? xstrdup(event) : pprof_pyroscope_name(event);
		Pprof__ValueType *type = message->sample_types[message->n_sample_types++] =
			arena_message(builder->arena, Pprof__ValueType, PPROF__VALUE_TYPE__INIT);
		type->type = pprof_builder_add_text(builder, name);
		type->unit = pprof_builder_add_text(builder, profile->events[i].is_time ? "nanoseconds" : "count");
	}
	size_t event = summary->main_event;
	message->period_type = message->sample_types[event];
	message->default_sample_type = message->period_type->type;
	message->period = (int64_t)(summary->total.weight[event] / MAX(summary->total.samples[event], 1));
}

char **pprof_builder_list_strings(struct pprof_builder *builder)
{
	char **strings = arena_array(builder->arena, char *, string_table_count(&builder->strings));
	for (uint32_t id = 0; id < string_table_count(&builder->strings); id++)
		strings[id] = (char *)string_table_get(&builder->strings, id);
	return strings;
}

#define point_at(message, builder, list) \
	((message)->n_##list = (builder)->list.count, (message)->list = (builder)->list.items)

void pprof_builder_finish(struct pprof_builder *builder, Pprof__Profile *message)
{
	point_at(message, builder, samples);
	point_at(message, builder, mappings);
	point_at(message, builder, locations);
	point_at(message, builder, functions);
	message->n_strings = string_table_count(&builder->strings);
	message->strings = pprof_builder_list_strings(builder);
}
