/* A request has a resource for each process, and in it a profile for each event. They share one dictionary. That holds
 * what pprof's tables do, and a row's index there is its id in pprof, so pprof's builder collects them. */
#include "client/export/otlp.h"

#include <sys/random.h>

#include "client/export/frame_type.h"
#include "proto/otlp.pb-c.h"

#define PROFILE_ID_BYTES 16
#define TRACE_ID_BYTES 16
#define SPAN_ID_BYTES 8

/* Generous sizes of what is added to the builder's tables, for telling when the request is full. */
#define ATTRIBUTE_BYTES 24
#define SAMPLE_BYTES 48
#define PROFILE_BYTES 96

#define new_message(writer, type, ...) arena_message((writer)->builder.arena, type, __VA_ARGS__)
#define new_array(writer, type, count) arena_array((writer)->builder.arena, type, count)
#define new_copy(writer, ...) arena_adopt((writer)->builder.arena, xcopy(&(__VA_ARGS__), sizeof(__VA_ARGS__)))
#define hand_over(writer, message, list, vec) \
	((message)->n_##list = (vec).count, (message)->list = arena_adopt((writer)->builder.arena, (vec).items))

typedef VEC(Otlp__KeyValue *) key_value_vec;
typedef VEC(Otlp__Sample *) sample_vec;
typedef VEC(int32_t) index_vec;

/* How the samples of an event are sent. */
struct sample_type {
	Otlp__ValueType *type, *period_type;
	uint64_t period;
	uint64_t weight_per_value;
};

struct writer {
	const struct interval *interval;
	const struct profile *profile;
	struct pprof_builder builder;
	struct sample_type types[MAX_EVENTS];
	VEC(Otlp__ResourceProfiles *) resources;
	VEC(Otlp__Attribute *) attributes;
	VEC(Otlp__Stack *) stacks;
	struct string_table attribute_texts; /* those of values, which are not in the dictionary's strings */
	struct map attribute_indexes, stack_indexes;
};

static int32_t add_text(struct writer *writer, const char *text)
{
	return (int32_t)pprof_builder_add_text(&writer->builder, text);
}

static Otlp__Value *text_value(struct writer *writer, const char *text)
{
	Otlp__Value *value = new_message(writer, Otlp__Value, OTLP__VALUE__INIT);
	value->kind_case = OTLP__VALUE__KIND_TEXT;
	value->text = arena_adopt(writer->builder.arena, interval_label_text(text));
	writer->builder.bytes += strlen(value->text);
	return value;
}

static Otlp__Value *number_value(struct writer *writer, uint32_t number)
{
	Otlp__Value *value = new_message(writer, Otlp__Value, OTLP__VALUE__INIT);
	value->kind_case = OTLP__VALUE__KIND_NUMBER;
	value->number = number;
	return value;
}

/* Returns the index of an attribute whose value is `text`, or `number` if that is NULL. A key has one kind of value. */
static int32_t add_attribute(struct writer *writer, const char *key, const char *text, uint32_t number)
{
	int32_t key_index = add_text(writer, key);
	uint32_t value = text ? string_table_add(&writer->attribute_texts, text) : number;
	uint64_t index = map_get(&writer->attribute_indexes, (uint64_t)key_index, value);
	if (index == 0) {
		index = writer->attributes.count;
		Otlp__Attribute *attribute =
			*vec_add(&writer->attributes, new_message(writer, Otlp__Attribute, OTLP__ATTRIBUTE__INIT));
		attribute->key = key_index;
		attribute->value = text ? text_value(writer, text) : number_value(writer, number);
		writer->builder.bytes += ATTRIBUTE_BYTES;
		map_put(&writer->attribute_indexes, (uint64_t)key_index, value, index);
	}
	return (int32_t)index;
}

static int32_t add_stack(struct writer *writer, uint32_t node, bool *ret_is_approximate)
{
	/* The index, and in the lowest bit whether the stack has approximate lines. */
	uint64_t known = map_get(&writer->stack_indexes, node, 0);
	if (known == 0) {
		_cleanup_vec_ u64_vec ids = { 0 };
		known = writer->stacks.count << 1 | pprof_builder_add_stack(&writer->builder, node, &ids);
		map_put(&writer->stack_indexes, node, 0, known);
		Otlp__Stack *stack = *vec_add(&writer->stacks, new_message(writer, Otlp__Stack, OTLP__STACK__INIT));
		stack->locations = new_array(writer, int32_t, ids.count);
		vec_foreach(id, &ids)
			stack->locations[stack->n_locations++] = (int32_t)*id;
	}
	*ret_is_approximate = known & 1;
	return (int32_t)(known >> 1);
}

static uint64_t greatest_common_divisor(uint64_t a, uint64_t b)
{
	while (b != 0) {
		uint64_t rest = a % b;
		a = b;
		b = rest;
	}
	return a;
}

/* The timer's period. A sample weighs several periods if the sampler had to thin them out. It is then sent as that
 * many, so that the values times the period are the CPU time of each stack. */
static uint64_t timer_period_ns(const struct interval *interval, size_t event)
{
	const Hotasm__Trial *trial = interval->profile->trial;
	uint64_t period = trial->frequency_hz ? NS_PER_S / trial->frequency_hz : trial->period;
	vec_foreach(row, &interval->rows)
		period = greatest_common_divisor((*row)->totals.weight[event], period);
	return MAX(period, 1);
}

static Otlp__ValueType *new_value_type(struct writer *writer, const char *name, const char *unit)
{
	Otlp__ValueType *type = new_message(writer, Otlp__ValueType, OTLP__VALUE_TYPE__INIT);
	type->type = add_text(writer, name);
	type->unit = add_text(writer, unit);
	return type;
}

/* Stores know CPU time only as a count of samples with a period in "cpu" nanoseconds. Other events send weights. */
static struct sample_type make_sample_type(struct writer *writer, size_t event)
{
	_cleanup_free_ char *name = pprof_pyroscope_name(writer->profile->trial->events[event]);
	Otlp__ValueType *type =
		new_value_type(writer, name, writer->profile->events[event].is_time ? "nanoseconds" : "count");
	if (streq(name, "cpu")) {
		uint64_t period = timer_period_ns(writer->interval, event);
		return (struct sample_type){ new_value_type(writer, "samples", "count"), type, period, period };
	}
	const struct totals *total = &writer->interval->summary->total;
	return (struct sample_type){ type, type, MAX(total->weight[event] / MAX(total->samples[event], 1), 1), 1 };
}

/* Adds a row to the samples of each event that it has. */
static void add_row(struct writer *writer, const struct totals_row *row, sample_vec samples[MAX_EVENTS])
{
	const struct profile_thread *thread = profile_thread(writer->profile, row->key[1]);
	Otlp__Sample shared = OTLP__SAMPLE__INIT;
	bool is_approximate;
	shared.stack = add_stack(writer, row->key[0], &is_approximate);
	index_vec attributes = { 0 };
	vec_add(&attributes, add_attribute(writer, "thread.name", thread->name, 0));
	if (thread->tid)
		vec_add(&attributes, add_attribute(writer, "thread.id", NULL, thread->tid));
	if (writer->profile->has_states)
		vec_add(&attributes, add_attribute(writer, "hotasm.state", profile_state_name(row->key[2]), 0));
	if (is_approximate)
		vec_add(&attributes, add_attribute(writer, "hotasm.lines", "approximate", 0));
	hand_over(writer, &shared, attributes, attributes);

	for (size_t event = 0; event < writer->profile->event_count; event++) {
		if (row->totals.samples[event] == 0)
			continue;
		int64_t value = (int64_t)(row->totals.weight[event] / writer->types[event].weight_per_value);
		Otlp__Sample *sample = *vec_add(&samples[event], new_copy(writer, shared));
		sample->n_values = 1;
		sample->values = new_copy(writer, value);
		writer->builder.bytes += SAMPLE_BYTES;
	}
}

static void add_pair(struct writer *writer, key_value_vec *pairs, const char *key, Otlp__Value *value)
{
	Otlp__KeyValue *pair = *vec_add(pairs, new_message(writer, Otlp__KeyValue, OTLP__KEY_VALUE__INIT));
	pair->key = (char *)key;
	pair->value = value;
	writer->builder.bytes += ATTRIBUTE_BYTES + strlen(key);
}

/* Adds an attribute of ours, if its value is known and the user has not given it. */
static void add_own_pair(struct writer *writer, key_value_vec *pairs, const char *key, const char *text)
{
	if (text && text[0] && !interval_has_label(writer->interval, key))
		add_pair(writer, pairs, key, text_value(writer, text));
}

static Otlp__Resource *make_resource(struct writer *writer, uint32_t index)
{
	const struct profile_process *process = profile_process(writer->profile, index);
	const struct interval *interval = writer->interval;
	key_value_vec pairs = { 0 };
	add_own_pair(writer, &pairs, "service.name", interval->services.items[index]);
	add_own_pair(writer, &pairs, "host.name", interval->host);
	if (process->pid && !interval_has_label(interval, "process.pid"))
		add_pair(writer, &pairs, "process.pid", number_value(writer, process->pid));
	add_own_pair(writer, &pairs, "process.executable.name", process->name);
	const struct container *container = interval_container(interval, process);
	if (container) {
		add_own_pair(writer, &pairs, "process.linux.cgroup", process->cgroup);
		add_own_pair(writer, &pairs, "container.id", container->id);
		add_own_pair(writer, &pairs, "k8s.pod.uid", container->pod);
		add_own_pair(writer, &pairs, "systemd.unit.name", interval_unit(interval, process));
	}
	for (size_t i = 0; i < interval->settings->label_count; i++) {
		const struct export_label *label = &interval->settings->labels[i];
		add_pair(writer, &pairs, label->key, text_value(writer, label->value));
	}
	Otlp__Resource *resource = new_message(writer, Otlp__Resource, OTLP__RESOURCE__INIT);
	hand_over(writer, resource, attributes, pairs);
	return resource;
}

static Otlp__Profile *make_profile(struct writer *writer, size_t event, sample_vec samples)
{
	Otlp__Profile *profile = new_message(writer, Otlp__Profile, OTLP__PROFILE__INIT);
	profile->sample_type = writer->types[event].type;
	profile->period_type = writer->types[event].period_type;
	profile->period = (int64_t)writer->types[event].period;
	profile->start_unix_ns = writer->interval->start_unix_ns;
	profile->duration_ns = writer->interval->duration_ns;
	profile->id.data = new_array(writer, uint8_t, PROFILE_ID_BYTES);
	if (getrandom(profile->id.data, PROFILE_ID_BYTES, GRND_NONBLOCK) == PROFILE_ID_BYTES)
		profile->id.len = PROFILE_ID_BYTES;
	hand_over(writer, profile, samples, samples);
	writer->builder.bytes += PROFILE_BYTES;
	return profile;
}

static void add_resource(struct writer *writer, uint32_t process, sample_vec samples[MAX_EVENTS])
{
	Otlp__ScopeProfiles *scope = new_message(writer, Otlp__ScopeProfiles, OTLP__SCOPE_PROFILES__INIT);
	scope->scope = new_message(writer, Otlp__Scope, OTLP__SCOPE__INIT);
	scope->scope->name = (char *)"hotasm";
	scope->scope->version = (char *)PACKAGE_VERSION;
	scope->profiles = new_array(writer, Otlp__Profile *, writer->profile->event_count);
	for (size_t event = 0; event < writer->profile->event_count; event++)
		if (samples[event].count > 0)
			scope->profiles[scope->n_profiles++] = make_profile(writer, event, samples[event]);

	Otlp__ResourceProfiles *resource = *vec_add(
		&writer->resources, new_message(writer, Otlp__ResourceProfiles, OTLP__RESOURCE_PROFILES__INIT));
	resource->resource = make_resource(writer, process);
	resource->n_scopes = 1;
	resource->scopes = new_array(writer, Otlp__ScopeProfiles *, 1);
	resource->scopes[0] = scope;
}

static bool has_room_for(const struct writer *writer, size_t first, size_t row)
{
	if (row == writer->interval->rows.count)
		return false;
	return row == first || !interval_request_is_full(row - first, &writer->builder);
}

/* Returns the index of the first row that is left for the next request. */
static size_t add_rows(struct writer *writer, size_t first)
{
	const struct interval *interval = writer->interval;
	size_t row = first;
	while (has_room_for(writer, first, row)) {
		uint32_t process = interval_thread(interval, row)->process;
		sample_vec samples[MAX_EVENTS] = { 0 };
		for (; has_room_for(writer, first, row) && interval_thread(interval, row)->process == process; row++)
			add_row(writer, interval->rows.items[row], samples);
		add_resource(writer, process, samples);
	}
	return row;
}

/* An array of one attribute's index. */
static int32_t *new_sole_attribute(struct writer *writer, const char *key, const char *text)
{
	int32_t index = add_attribute(writer, key, text, 0);
	return new_copy(writer, index);
}

static Otlp__Mapping *convert_mapping(struct writer *writer, const Pprof__Mapping *from)
{
	Otlp__Mapping *mapping = new_message(writer, Otlp__Mapping, OTLP__MAPPING__INIT);
	mapping->start = from->start;
	mapping->limit = from->limit;
	mapping->file = (int32_t)from->file;
	if (from->build_id) {
		const char *build_id = string_table_get(&writer->builder.strings, (uint32_t)from->build_id);
		mapping->n_attributes = 1;
		mapping->attributes = new_sole_attribute(writer, "process.executable.build_id.gnu", build_id);
	}
	return mapping;
}

static Otlp__Location *convert_location(struct writer *writer, const Pprof__Location *from)
{
	Otlp__Location *location = new_message(writer, Otlp__Location, OTLP__LOCATION__INIT);
	location->mapping = (int32_t)from->mapping_id;
	location->address = from->address;
	location->n_lines = from->n_lines;
	location->lines = new_array(writer, Otlp__Line *, from->n_lines);
	for (size_t i = 0; i < from->n_lines; i++) {
		location->lines[i] = new_message(writer, Otlp__Line, OTLP__LINE__INIT);
		location->lines[i]->function = (int32_t)from->lines[i]->function_id;
		location->lines[i]->line = from->lines[i]->line;
	}
	uint32_t node = writer->builder.location_nodes.items[from->id - 1];
	const char *type = frame_type_of(writer->profile, writer->interval->tree.nodes[node].location);
	if (type) {
		location->n_attributes = 1;
		location->attributes = new_sole_attribute(writer, "profile.frame.type", type);
	}
	return location;
}

static Otlp__Function *convert_function(struct writer *writer, const Pprof__Function *from)
{
	Otlp__Function *function = new_message(writer, Otlp__Function, OTLP__FUNCTION__INIT);
	function->name = (int32_t)from->name;
	function->file = (int32_t)from->file;
	return function;
}

/* Fills a table of the dictionary with an empty row, and then with those of the builder's table of the same name. */
#define convert_table(writer, dictionary, table, type, initial, convert) \
	do { \
		(dictionary)->table = new_array(writer, __typeof__(type *), (writer)->builder.table.count + 1); \
		(dictionary)->table[(dictionary)->n_##table++] = new_message(writer, type, initial); \
		vec_foreach(row_, &(writer)->builder.table) \
			(dictionary)->table[(dictionary)->n_##table++] = convert(writer, *row_); \
	} while (0)

/* Some decoders insist on the lengths of the ids, even in the empty link. */
static void add_empty_link(struct writer *writer, Otlp__Dictionary *dictionary)
{
	Otlp__Link *link = new_message(writer, Otlp__Link, OTLP__LINK__INIT);
	link->trace_id = (ProtobufCBinaryData){ TRACE_ID_BYTES, new_array(writer, uint8_t, TRACE_ID_BYTES) };
	link->span_id = (ProtobufCBinaryData){ SPAN_ID_BYTES, new_array(writer, uint8_t, SPAN_ID_BYTES) };
	dictionary->n_links = 1;
	dictionary->links = new_array(writer, Otlp__Link *, 1);
	dictionary->links[0] = link;
}

/* Mappings and locations add attributes, and those add strings, so the order matters. */
static void fill_dictionary(struct writer *writer, Otlp__Dictionary *dictionary)
{
	convert_table(writer, dictionary, mappings, Otlp__Mapping, OTLP__MAPPING__INIT, convert_mapping);
	convert_table(writer, dictionary, locations, Otlp__Location, OTLP__LOCATION__INIT, convert_location);
	convert_table(writer, dictionary, functions, Otlp__Function, OTLP__FUNCTION__INIT, convert_function);
	add_empty_link(writer, dictionary);
	hand_over(writer, dictionary, stacks, writer->stacks);
	hand_over(writer, dictionary, attributes, writer->attributes);
	dictionary->n_strings = string_table_count(&writer->builder.strings);
	dictionary->strings = pprof_builder_list_strings(&writer->builder);
}

size_t otlp_encode(const struct interval *interval, size_t first, struct export_request *ret)
{
	struct writer writer = { interval, interval->profile, pprof_builder_make(&interval->tree) };
	vec_add(&writer.attributes, new_message(&writer, Otlp__Attribute, OTLP__ATTRIBUTE__INIT));
	vec_add(&writer.stacks, new_message(&writer, Otlp__Stack, OTLP__STACK__INIT));
	for (size_t event = 0; event < interval->profile->event_count; event++)
		writer.types[event] = make_sample_type(&writer, event);
	size_t next = add_rows(&writer, first);

	Otlp__Dictionary dictionary = OTLP__DICTIONARY__INIT;
	fill_dictionary(&writer, &dictionary);
	Otlp__Request request = OTLP__REQUEST__INIT;
	request.dictionary = &dictionary;
	hand_over(&writer, &request, resources, writer.resources);
	*ret = (struct export_request){ .target = xstrdup("/v1development/profiles"),
					.content_type = "application/x-protobuf",
					.has_content_encoding = true };
	pprof_gzip(&request.base, REQUEST_GZIP_LEVEL, &ret->body);

	map_clear(&writer.attribute_indexes);
	map_clear(&writer.stack_indexes);
	string_table_clear(&writer.attribute_texts);
	pprof_builder_clear(&writer.builder);
	return next;
}
