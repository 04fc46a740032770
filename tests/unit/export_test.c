#include <libdeflate.h>

#include "client/export/export.h"
#include "common/text.h"
#include "proto/otlp.pb-c.h"
#include "proto/pprof.pb-c.h"
#include "tests/unit/replay.h"
#include "tests/unit/sketch.h"
#include "tests/unit/test.h"

#define START_NS (1800000000 * NS_PER_S)
#define PERIOD_NS (NS_PER_S / 19)
#define PYROSCOPE_MAX_ROWS 16000
#define PYROSCOPE_BURST_BYTES (2 * MIB)
#define CONTAINER_ID "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"

#define grow(message, field, value) \
	((message)->field = xreallocarray((message)->field, (message)->n_##field + 1, sizeof(__typeof__(value))), \
	 (message)->field[(message)->n_##field++] = (value))

static const struct export_settings otlp = { EXPORT_OTLP }, pyroscope = { EXPORT_PYROSCOPE };

static uint32_t add_string(struct sketch *sketch, const char *text)
{
	ProtobufCBinaryData *strings = &sketch->message->strings;
	uint32_t id = 0;
	for (size_t at = 0; at < strings->len; at++)
		id += strings->data[at] == '\0';
	strings->data = xreallocarray(strings->data, strings->len + strlen(text) + 1, 1);
	memcpy(strings->data + strings->len, text, strlen(text) + 1);
	strings->len += strlen(text) + 1;
	return id;
}

/* Adds samples that weigh a period each. */
static void sample(struct sketch *sketch, uint64_t count, const char *stack)
{
	sketch_sample(sketch, count, stack);
	sketch->message->count_weights[sketch->message->n_count_weights - 1] *= PERIOD_NS;
}

/* Says that the innermost code of the last sample is in a file. */
static void put_in_file(struct sketch *sketch, const char *path, const char *build_id)
{
	Hotasm__Code *code = sketch->message->codes[sketch->message->n_codes - 1];
	code->path = add_string(sketch, path);
	code->build_id = add_string(sketch, build_id);
}

/* Gives the last sample to a new process with one thread. */
static void put_in_process(struct sketch *sketch, const char *name, const char *cgroup)
{
	Hotasm__Profile *message = sketch->message;
	Hotasm__Process *process = xcopy(&(Hotasm__Process)HOTASM__PROCESS__INIT, sizeof(*process));
	Hotasm__Thread *thread = xcopy(&(Hotasm__Thread)HOTASM__THREAD__INIT, sizeof(*thread));
	process->id = (uint32_t)message->n_processes + 1;
	process->pid = thread->tid = 100 + process->id;
	process->name = thread->name = add_string(sketch, name);
	process->cgroup = cgroup ? add_string(sketch, cgroup) : 0;
	process->is_kernel_thread = !cgroup;
	thread->process = (uint32_t)message->n_processes;
	message->count_threads[message->n_count_threads - 1] = (uint32_t)message->n_threads;
	grow(message, processes, process);
	grow(message, threads, thread);
}

static export_request_vec encode_event(const struct sketch *sketch, const struct export_settings *settings, char *event)
{
	Hotasm__Trial trial = HOTASM__TRIAL__INIT;
	trial.n_events = 1;
	trial.events = &event;
	trial.command = "my shop";
	trial.frequency_hz = 19;
	trial.is_whole_machine = sketch->message->n_processes > 1;
	sketch->message->events[0]->is_time = streq(event, "cpu-clock");
	_cleanup_free_ uint8_t *packed = xcalloc(hotasm__profile__get_packed_size(sketch->message), 1);
	_cleanup_(profile_freep) struct profile *profile =
		replay_open_trial(&trial, cursor_of(packed, hotasm__profile__pack(sketch->message, packed)));
	assert_non_null(profile);
	export_request_vec requests = { 0 };
	export_encode(settings, profile, START_NS, 10 * NS_PER_S, &requests);
	return requests;
}

static export_request_vec encode(const struct sketch *sketch, const struct export_settings *settings)
{
	return encode_event(sketch, settings, "cpu-clock");
}

/* It fails for a body that Pyroscope would find too large. */
static void *decode(const struct export_request *request, const ProtobufCMessageDescriptor *type)
{
	_cleanup_free_ uint8_t *bytes = xreallocarray(NULL, PYROSCOPE_BURST_BYTES, 1);
	size_t size = 0;
	struct libdeflate_decompressor *decompressor = libdeflate_alloc_decompressor();
	enum libdeflate_result result = libdeflate_gzip_decompress(
		decompressor, request->body.items, request->body.count, bytes, PYROSCOPE_BURST_BYTES, &size);
	libdeflate_free_decompressor(decompressor);
	assert_int_equal(result, LIBDEFLATE_SUCCESS);
	void *message = protobuf_c_message_unpack(type, NULL, size, bytes);
	assert_non_null(message);
	return message;
}

static void print_value(FILE *out, const char *key, const Otlp__Value *value)
{
	if (value->kind_case == OTLP__VALUE__KIND_TEXT)
		fprintf(out, " %s=%s", key, value->text);
	else
		fprintf(out, " %s=%" PRId64, key, value->number);
}

static void print_attributes(FILE *out, const Otlp__Dictionary *dictionary, const int32_t *indexes, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		const Otlp__Attribute *attribute = dictionary->attributes[indexes[i]];
		print_value(out, dictionary->strings[attribute->key], attribute->value);
	}
}

static void print_stack(FILE *out, const Otlp__Dictionary *dictionary, const Otlp__Stack *stack)
{
	for (size_t i = 0; i < stack->n_locations; i++) {
		const Otlp__Location *location = dictionary->locations[stack->locations[i]];
		const Otlp__Mapping *mapping = dictionary->mappings[location->mapping];
		fputs(" <", out);
		for (size_t j = 0; j < location->n_lines; j++) {
			const Otlp__Function *function = dictionary->functions[location->lines[j]->function];
			fprintf(out, " %s %s:%" PRId64, dictionary->strings[function->name],
				dictionary->strings[function->file], location->lines[j]->line);
		}
		print_attributes(out, dictionary, location->attributes, location->n_attributes);
		print_attributes(out, dictionary, mapping->attributes, mapping->n_attributes);
	}
}

static void print_profile(FILE *out, const Otlp__Dictionary *dictionary, const Otlp__Profile *profile)
{
	char **strings = dictionary->strings;
	fprintf(out, "\n%s/%s every %" PRId64 " %s/%s\n", strings[profile->sample_type->type],
		strings[profile->sample_type->unit], profile->period, strings[profile->period_type->type],
		strings[profile->period_type->unit]);
	for (size_t i = 0; i < profile->n_samples; i++) {
		const Otlp__Sample *row = profile->samples[i];
		fprintf(out, "[%" PRId64 "]", row->values[0]);
		print_stack(out, dictionary, dictionary->stacks[row->stack]);
		fputs(" |", out);
		print_attributes(out, dictionary, row->attributes, row->n_attributes);
		fputs("\n", out);
	}
}

/* The one OTLP request of a sketch, as text, which the caller frees. */
static char *otlp_text(const struct sketch *sketch, const struct export_settings *settings, char *event)
{
	_cleanup_(export_requests_clear) export_request_vec requests = encode_event(sketch, settings, event);
	assert_int_equal(requests.count, 1);
	Otlp__Request *request = decode(&requests.items[0], &otlp__request__descriptor);
	char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);
	for (size_t i = 0; i < request->n_resources; i++) {
		const Otlp__Resource *resource = request->resources[i]->resource;
		for (size_t j = 0; j < resource->n_attributes; j++)
			print_value(out, resource->attributes[j]->key, resource->attributes[j]->value);
		print_profile(out, request->dictionary, request->resources[i]->scopes[0]->profiles[0]);
	}
	fclose(out);
	otlp__request__free_unpacked(request, NULL);
	return text;
}

/* The labels of a Pyroscope request's samples, a line for each. The caller frees the text. */
static char *pyroscope_labels(const struct export_request *request)
{
	Pprof__Profile *profile = decode(request, &pprof__profile__descriptor);
	char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);
	for (size_t i = 0; i < profile->n_samples; i++) {
		for (size_t j = 0; j < profile->samples[i]->n_labels; j++) {
			const Pprof__Label *label = profile->samples[i]->labels[j];
			fprintf(out, "%s=%s;", profile->strings[label->key], profile->strings[label->text]);
		}
		fputs("\n", out);
	}
	fclose(out);
	pprof__profile__free_unpacked(profile, NULL);
	return text;
}

TEST(otlp_has_stacks_with_lines_inlined_frames_and_build_ids)
{
	_cleanup_(sketch_clear) struct sketch sketch = sketch_new();
	sample(&sketch, 7, "main a.c 10 > work a.c 20 + mix b.h 3");
	put_in_file(&sketch, "/lib/libc.so", "aaaa");
	/* The same path in another container. */
	sample(&sketch, 2, "other c.c 5");
	put_in_file(&sketch, "/lib/libc.so", "bbbb");
	sketch.message->codes[sketch.message->n_codes - 1]->path =
		sketch.message->codes[sketch.message->n_codes - 2]->path;
	struct export_label labels[] = { { "region", "north" }, { "host.name", "mine" } };
	_cleanup_free_ char *text =
		otlp_text(&sketch, &(struct export_settings){ EXPORT_OTLP, "till", labels, 2 }, "cpu-clock");
	assert_contains(text, " service.name=till process.pid=42 process.executable.name=");
	assert_contains(text, " region=north host.name=mine\nsamples/count every 52631578 cpu/nanoseconds\n");
	assert_contains(text,
			"[7] < mix b.h:3 work a.c:20 profile.frame.type=native process.executable.build_id.gnu=aaaa"
			" < main a.c:10 | thread.name=main thread.id=");
	assert_contains(text, "[2] < other c.c:5 profile.frame.type=native process.executable.build_id.gnu=bbbb |");
}

TEST(otlp_gives_a_frame_a_type_only_where_that_is_sure)
{
	static const char *const cases[][3] = {
		{ "[kernel]!f - 0", "kernel" },
		{ "c2,_level_4!f A.java 1", "jvm" },
		{ "c1,_level_3!f A.java 1", "jvm" },
		{ "interpreter!f A.java 1", "jvm" },
		{ "runtime_stub!f - 0", "jvm" },
		{ "jit!py::f:a.py - 0", "cpython" },
		{ "jit!JS:*f - 0", "v8js" },
		{ "python!f a.py 1", "cpython" },
		{ "turbofan!f a.js 1:1", "v8js" },
		{ "'interpreter!f| a.js:1:1' a.js 1:1", "v8js" },
		{ "interpreter!Builtins_AddHandler - 0", "v8js" },
		{ "wasm!f - 0", NULL },
		{ "jit!f - 0", NULL },
		{ "[unknown]!f - 0", NULL },
		{ "interpreter!f - 0", "native", "/bin/interpreter" },
		{ "f a.go 1", "go", "/bin/a" },
		{ "f a.rs 1", "rust", "/bin/a" },
		{ "f a.c 1 + g b.rs 2", "native", "/bin/a" },
	};
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		_cleanup_(sketch_clear) struct sketch sketch = sketch_new();
		sample(&sketch, 1, cases[i][0]);
		if (cases[i][2])
			put_in_file(&sketch, cases[i][2], "aa");
		_cleanup_free_ char *text = otlp_text(&sketch, &otlp, "cpu-clock");
		_cleanup_free_ char *wanted = xasprintf("profile.frame.type=%s ", cases[i][1] ? cases[i][1] : "");
		if (cases[i][1])
			assert_contains(text, wanted);
		else
			assert_null(strstr(text, "profile.frame.type"));
	}
}

TEST(otlp_keeps_the_shares_of_samples_that_weigh_more)
{
	_cleanup_(sketch_clear) struct sketch sketch = sketch_new();
	sample(&sketch, 3, "light - 0");
	sample(&sketch, 3, "thinned - 0");
	sketch.message->count_weights[sketch.message->n_count_weights - 1] *= 4;
	_cleanup_free_ char *time = otlp_text(&sketch, &otlp, "cpu-clock");
	assert_contains(time, "every 52631578 cpu/nanoseconds\n[3] < light :0 |");
	assert_contains(time, "[12] < thinned");
	_cleanup_free_ char *faults = otlp_text(&sketch, &otlp, "page-faults");
	assert_contains(faults, "page_faults/count every 131578945 page_faults/count\n[157894734] < light");
}

TEST(each_table_of_otlp_begins_with_an_empty_row)
{
	_cleanup_(sketch_clear) struct sketch sketch = sketch_new();
	sample(&sketch, 1, "f a.c 1");
	_cleanup_(export_requests_clear) export_request_vec requests = encode(&sketch, &otlp);
	Otlp__Request *request = decode(&requests.items[0], &otlp__request__descriptor);
	const Otlp__Dictionary *tables = request->dictionary;
	const ProtobufCMessage *rows[] = { &tables->mappings[0]->base, &tables->locations[0]->base,
					   &tables->functions[0]->base, &tables->attributes[0]->base,
					   &tables->stacks[0]->base };
	for (size_t i = 0; i < ARRAY_SIZE(rows); i++)
		assert_int_equal(protobuf_c_message_get_packed_size(rows[i]), 0);
	assert_string_equal(tables->strings[0], "");
	assert_int_equal(tables->links[0]->trace_id.len, 16);
	assert_int_equal(tables->links[0]->span_id.len, 8);
	otlp__request__free_unpacked(request, NULL);
}

TEST(an_interval_without_samples_makes_no_request)
{
	_cleanup_(sketch_clear) struct sketch sketch = sketch_new();
	assert_int_equal(encode(&sketch, &otlp).count, 0);
	assert_int_equal(encode(&sketch, &pyroscope).count, 0);
}

static struct sketch sketch_machine(void)
{
	static const char *const processes[][2] = { { "agetty", "/system.slice/system-getty.slice/getty@tty1.service" },
						    { "a\xff{b}", "/system.slice/docker-" CONTAINER_ID ".scope" },
						    { "kworker/12:1", NULL },
						    { "C2 pool-1-t-23", "/system.slice/getty@tty2.service" } };
	struct sketch sketch = sketch_new();
	for (size_t i = 0; i < ARRAY_SIZE(processes); i++) {
		sample(&sketch, i + 1, "f\xc0 - 0");
		put_in_process(&sketch, processes[i][0], processes[i][1]);
	}
	return sketch;
}

TEST(otlp_names_the_service_container_and_unit_of_each_process_of_a_machine)
{
	_cleanup_(sketch_clear) struct sketch sketch = sketch_machine();
	_cleanup_free_ char *text = otlp_text(&sketch, &otlp, "cpu-clock");
	assert_contains(text, " service.name=getty host.name=");
	assert_contains(text, "=agetty process.linux.cgroup=/system.slice/system-getty.slice/getty@tty1.service"
			      " systemd.unit.name=getty@tty1.service\n");
	assert_contains(text, " service.name=a\\xff{b} ");
	assert_contains(text, " container.id=" CONTAINER_ID "\n");
	assert_contains(text, "[2] < f\\xc0 :0 | thread.name=a\\xff{b} ");
	assert_contains(text, " service.name=kernel ");
}

TEST(pyroscope_gets_a_request_for_each_service_and_no_label_with_a_thread_number)
{
	_cleanup_(sketch_clear) struct sketch sketch = sketch_machine();
	_cleanup_(export_requests_clear) export_request_vec requests = encode(&sketch, &pyroscope);
	static const char *const wanted[][2] = {
		{ "&name=a_xff_b_%7Bhostname%3D",
		  "thread_pool=a\\xff{b};process=a\\xff{b};container_id=" CONTAINER_ID ";\n" },
		{ "&name=getty%7B", "thread_pool=agetty;process=agetty;unit=getty@tty1.service;\n"
				    "thread_pool=C2 pool-*-t-*;process=C2 pool-1-t-23;unit=getty@tty2.service;\n" },
		{ "&name=kernel%7B", "thread_pool=kworker/*:*;\n" },
	};
	assert_int_equal(requests.count, ARRAY_SIZE(wanted));
	for (size_t i = 0; i < ARRAY_SIZE(wanted); i++) {
		_cleanup_free_ char *labels = pyroscope_labels(&requests.items[i]);
		assert_contains(requests.items[i].target, wanted[i][0]);
		assert_string_equal(labels, wanted[i][1]);
	}
}

TEST(the_query_for_pyroscope_is_escaped)
{
	_cleanup_(sketch_clear) struct sketch sketch = sketch_new();
	sample(&sketch, 1, "f - 0");
	struct export_label labels[] = { { "a.b", "x&y=#é %" }, { "hostname", "h" } };
	_cleanup_(export_requests_clear) export_request_vec requests =
		encode(&sketch, &(struct export_settings){ EXPORT_PYROSCOPE, NULL, labels, 2 });
	assert_string_equal(requests.items[0].target,
			    "/ingest?format=pprof&spyName=hotasm&from=1800000000&until=1800000010"
			    "&name=my_shop%7Ba.b%3Dx%26y%3D%23%C3%A9%20%25%2Chostname%3Dh%7D");
}

/* The samples in a request's body, of which there may be no more rows than Pyroscope takes. */
static uint64_t samples_in(const struct export_request *request, enum export_protocol protocol)
{
	uint64_t samples = 0;
	if (protocol == EXPORT_OTLP) {
		Otlp__Request *message = decode(request, &otlp__request__descriptor);
		const Otlp__Profile *profile = message->resources[0]->scopes[0]->profiles[0];
		assert_in_range(profile->n_samples, 1, PYROSCOPE_MAX_ROWS);
		for (size_t i = 0; i < profile->n_samples; i++)
			samples += (uint64_t)profile->samples[i]->values[0];
		otlp__request__free_unpacked(message, NULL);
		return samples;
	}
	Pprof__Profile *profile = decode(request, &pprof__profile__descriptor);
	assert_in_range(profile->n_samples, 1, PYROSCOPE_MAX_ROWS);
	for (size_t i = 0; i < profile->n_samples; i++)
		samples += (uint64_t)profile->samples[i]->values[0] / PERIOD_NS;
	pprof__profile__free_unpacked(profile, NULL);
	return samples;
}

static void assert_split(const struct sketch *sketch, uint64_t total)
{
	for (enum export_protocol protocol = EXPORT_OTLP; protocol <= EXPORT_PYROSCOPE; protocol++) {
		_cleanup_(export_requests_clear) export_request_vec requests =
			encode(sketch, &(struct export_settings){ protocol });
		assert_in_range(requests.count, 2, 4);
		uint64_t samples = 0;
		vec_foreach(request, &requests) {
			assert_int_equal(samples_in(request, protocol), request->samples);
			samples += request->samples;
		}
		assert_int_equal(samples, total);
	}
}

TEST(an_interval_of_many_rows_is_split_and_keeps_each_sample_once)
{
	_cleanup_(sketch_clear) struct sketch sketch = sketch_new();
	sample(&sketch, 1, "f - 0");
	Hotasm__Profile *message = sketch.message;
	uint32_t stack = message->count_stacks[message->n_count_stacks - 1];
	uint64_t total = 1;
	for (uint32_t i = 0; i < PYROSCOPE_MAX_ROWS; i++) {
		Hotasm__Thread *thread = xcopy(&(Hotasm__Thread)HOTASM__THREAD__INIT, sizeof(*thread));
		uint64_t count = 1 + test_random(9);
		thread->tid = 1000 + i;
		grow(message, count_buckets, 0U);
		grow(message, count_threads, (uint32_t)message->n_threads);
		grow(message, count_events, 0U);
		grow(message, count_stacks, stack);
		grow(message, count_samples, count);
		grow(message, count_weights, (uint64_t)(count * PERIOD_NS));
		grow(message, threads, thread);
		total += count;
	}
	assert_split(&sketch, total);
}

TEST(an_interval_of_many_bytes_is_split_and_keeps_each_sample_once)
{
	_cleanup_(sketch_clear) struct sketch sketch = sketch_new();
	for (int i = 0; i < 100; i++) {
		_cleanup_free_ char *stack = xasprintf("f%d%030000d - 0", i, 0);
		sample(&sketch, 2, stack);
	}
	assert_split(&sketch, 200);
}

TEST(settings_that_a_store_would_refuse_are_refused_at_once)
{
	static const struct {
		enum export_protocol protocol;
		const char *service;
		struct export_label label;
		const char *error;
	} cases[] = {
		{ EXPORT_OTLP, "my shop", { "a b", "x,}" } },
		{ EXPORT_PYROSCOPE, "shop/a-1.b_c", { "a.b", "x y=é" } },
		{ EXPORT_PYROSCOPE, NULL, { "a", "b" } },
		{ EXPORT_OTLP, "", { "a", "b" }, "--service" },
		{ EXPORT_OTLP, "\xff", { "a", "b" }, "UTF-8" },
		{ EXPORT_OTLP, NULL, { "a", "b\r\n" }, "control" },
		{ EXPORT_OTLP, NULL, { "", "b" }, "--label" },
		{ EXPORT_OTLP, NULL, { "first", "b" }, "twice" },
		{ EXPORT_OTLP, NULL, { "service.name", "b" }, "--service" },
		{ EXPORT_PYROSCOPE, "my shop", { "a", "b" }, "--service" },
		{ EXPORT_PYROSCOPE, NULL, { "a-b", "c" }, "\"a-b\"" },
		{ EXPORT_PYROSCOPE, NULL, { "__name__", "c" }, "__" },
		{ EXPORT_PYROSCOPE, NULL, { "a", "b,c=d" }, "comma" },
	};
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct export_label labels[] = { { "first", "1" }, cases[i].label };
		struct export_settings settings = { cases[i].protocol, cases[i].service, labels, 2 };
		struct failure failure;
		assert_int_equal(export_settings_check(&settings, &failure), cases[i].error ? -EINVAL : 0);
		if (cases[i].error)
			assert_contains(failure.message, cases[i].error);
	}
}

static void assert_error(enum export_protocol protocol, const char *body, const char *wanted)
{
	_cleanup_free_ char *error = export_read_error(protocol, cursor_of_text(body));
	assert_string_equal(error, wanted);
}

TEST(a_reply_gives_its_partial_success_or_its_reason)
{
	struct export_partial_success partial = { 0 };
	assert_true(
		export_read_partial_success(EXPORT_OTLP, cursor_of_text("\x0a\x08\x08\x02\x12\x04old\x1b"), &partial));
	assert_int_equal(partial.rejected_profiles, 2);
	assert_string_equal(partial.message, "old\\x1b");
	free(partial.message);
	/* The Collector sends an empty one with each success. */
	assert_false(export_read_partial_success(EXPORT_OTLP, cursor_of("\x0a\x00", 2), &partial));
	assert_false(export_read_partial_success(EXPORT_OTLP, cursor_of(NULL, 0), &partial));
	assert_false(export_read_partial_success(EXPORT_OTLP, cursor_of_text("<html>"), &partial));

	assert_error(EXPORT_OTLP, "\x08\x03\x12\x05wrong", "wrong");
	assert_error(EXPORT_OTLP, "Bad Gateway\r\nmore", "Bad Gateway");
	assert_error(EXPORT_PYROSCOPE, "{\"code\": \"unknown\", \"message\": \"too old\"}\n", "too old");
	assert_error(EXPORT_PYROSCOPE, "", "");
}

TEST(a_damaged_reply_gives_only_sanitized_text)
{
	for (int round = 0; round < 2000; round++) {
		_cleanup_vec_ byte_vec body = { 0 };
		vec_append(&body, "\x0a\x0b\x08\x02\x12\x07too old\x12\x05wrong", 20);
		test_damage(&body);
		struct export_partial_success partial = { 0 };
		if (export_read_partial_success(EXPORT_OTLP, cursor_of(body.items, body.count), &partial))
			assert_true(text_is_sanitized(partial.message));
		free(partial.message);
		_cleanup_free_ char *error = export_read_error(EXPORT_OTLP, cursor_of(body.items, body.count));
		assert_true(text_is_sanitized(error));
	}
}
