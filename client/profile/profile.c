#include "client/profile/profile.h"

#include <endian.h>
#include <libdeflate.h>
#include <zstd.h>

#include "client/profile/arena.h"
#include "common/bounds.h"
#include "common/framing.h"
#include "common/map.h"
#include "common/os/io.h"
#include "common/script_names.h"
#include "common/string_table.h"
#include "common/text.h"

/* Only a profile that needs it has the newest, since a client that knows only format 1 assumes one instruction set. */
#define NEWEST_FORMAT 2

/* How far into a file to look for "hotasm", to tell a profile that a text conversion has mangled from another file. */
#define SNIFFED_BYTES 16

static const char magic[8] = "hotasm\n";
/* Precedes the header's CRC-32. That comes last in the file, so that older clients, which ignore trailing bytes, still
 * read the profile. */
#define CHECKSUM_TAG "hcrc"

void profile_file_make(const Hotasm__Trial *trial, struct cursor compressed, byte_vec *ret)
{
	size_t start = ret->count;
	uint32_t version = htole32(trial->elf_machine ? NEWEST_FORMAT : 1);
	uint64_t size = htole64(compressed.left);
	vec_append(ret, magic, sizeof(magic));
	vec_append(ret, &version, sizeof(version));
	framing_append(ret, &trial->base);
	vec_append(ret, &size, sizeof(size));
	uint32_t checksum = htole32(libdeflate_crc32(0, ret->items + start, ret->count - start));
	vec_append(ret, compressed.at, compressed.left);
	vec_append(ret, CHECKSUM_TAG, strlen(CHECKSUM_TAG));
	vec_append(ret, &checksum, sizeof(checksum));
}

void profile_file_compress(const Hotasm__Trial *trial, struct cursor packed, int level, byte_vec *ret)
{
	size_t room = ZSTD_compressBound(packed.left);
	_cleanup_free_ uint8_t *compressed = xreallocarray(NULL, room, 1);
	ZSTD_CCtx *context = ZSTD_createCCtx();
	if (!context)
		_exit(EXIT_NO_MEMORY);
	ZSTD_CCtx_setParameter(context, ZSTD_c_compressionLevel, level);
	ZSTD_CCtx_setParameter(context, ZSTD_c_checksumFlag, 1);
	size_t size = ZSTD_compress2(context, compressed, room, packed.at, packed.left);
	ZSTD_freeCCtx(context);
	if (ZSTD_isError(size))
		_exit(EXIT_NO_MEMORY);
	profile_file_make(trial, cursor_of(compressed, size), ret);
}

int profile_file_read(int fd, byte_vec *ret)
{
	uint8_t start[SNIFFED_BYTES];
	size_t size = 0;
	while (size < sizeof(start)) {
		ssize_t got = TEMP_FAILURE_RETRY(read(fd, start + size, sizeof(start) - size));
		if (got < 0)
			return negative_errno();
		if (got == 0)
			break;
		size += (size_t)got;
	}
	if (size < sizeof(start) || memcmp(start, magic, sizeof(magic)) != 0) {
		vec_append(ret, start, size);
		return 0;
	}
	int r = io_read_all(fd, MAX_PROFILE_BYTES, ret);
	if (r < 0)
		return r;
	vec_reserve(ret, size);
	memmove(ret->items + size, ret->items, ret->count);
	memcpy(ret->items, start, size);
	ret->count += size;
	return 0;
}

static int damaged(struct failure *failure, const char *what)
{
	return fail(failure, -EBADMSG,
		    "it is damaged (%s). Copy it again, or save it again with \"hotasmctl stop -o FILE\"", what);
}

static int truncated(struct failure *failure)
{
	return fail(failure, -EBADMSG,
		    "it is truncated. Copy it again, or save it again with \"hotasmctl stop -o FILE\"");
}

static int split_file(struct cursor file, struct cursor *trial, struct cursor *compressed, struct failure *failure)
{
	const uint8_t *start = file.at;
	uint32_t version, trial_size, checksum;
	uint64_t size;
	if (file.left == 0)
		return fail(failure, -EBADMSG, "it is empty. Save the profile again with \"hotasmctl stop -o FILE\"");
	if (memcmp(file.at, magic, MIN(file.left, sizeof(magic))) != 0) {
		if (memmem(file.at, MIN(file.left, SNIFFED_BYTES), "hotasm", strlen("hotasm")))
			return fail(failure, -EBADMSG,
				    "it was damaged by being treated as text. Copy it again, as a binary file");
		return fail(failure, -EBADMSG, "it is not a hotasm profile. Save one with \"hotasmctl stop -o FILE\"");
	}
	if (cursor_skip(&file, sizeof(magic)) < 0 || cursor_read(&file, &version) < 0)
		return truncated(failure);
	if (version == 0 || le32toh(version) > NEWEST_FORMAT)
		return fail(failure, -EBADMSG,
			    "it is in format %u, and this hotasmctl reads formats 1 to %d. Upgrade hotasm",
			    le32toh(version), NEWEST_FORMAT);
	if (cursor_read(&file, &trial_size) < 0 || cursor_take(&file, le32toh(trial_size), trial) < 0)
		return truncated(failure);
	if (cursor_read(&file, &size) < 0 || cursor_take(&file, le64toh(size), compressed) < 0)
		return truncated(failure);

	/* An older file has no checksum of its header. The Zstandard frame always has its own. */
	if (!cursor_accept(&file, CHECKSUM_TAG) || cursor_read(&file, &checksum) < 0)
		return 0;
	if (le32toh(checksum) != libdeflate_crc32(0, start, (size_t)(compressed->at - start)))
		return damaged(failure, "its header's checksum is wrong");
	return 0;
}

static char *sanitized(struct profile *profile, char *text)
{
	return text_is_sanitized(text) ? text : arena_adopt(profile->arena, text_sanitize(text));
}

static void read_strings(struct profile *profile)
{
	Hotasm__Trial *trial = profile->trial;
	trial->name = sanitized(profile, trial->name);
	trial->command = sanitized(profile, trial->command);
	trial->end_detail = sanitized(profile, trial->end_detail);
	trial->machine = sanitized(profile, trial->machine);
	for (size_t i = 0; i < trial->n_events; i++)
		trial->events[i] = sanitized(profile, trial->events[i]);
	for (size_t i = 0; i < trial->n_counted_events; i++)
		trial->counted_events[i] = sanitized(profile, trial->counted_events[i]);

	struct cursor input = cursor_of(profile->data->strings.data, profile->data->strings.len);
	for (const char *text; cursor_string(&input, &text) == 0;)
		vec_add(&profile->strings, sanitized(profile, (char *)text));
}

/* Appends the signature to a method's name if the profile has another overload of that name. The allowance bounds the
 * memory, since many methods of a crafted profile can share one long name. */
void profile_name_methods(struct profile *profile)
{
	const Hotasm__Profile *data = profile->data;
	profile->method_names.count = 0;
	_cleanup_free_ uint32_t *uses = xcalloc(profile->strings.count, sizeof(*uses));
	for (size_t i = 0; i < data->n_method_names; i++)
		uses[data->method_names[i]] += data->method_signatures[i] != 0;
	size_t allowance = 64 * MIB;
	for (size_t i = 0; i < data->n_method_names; i++) {
		const char *name = profile_string(profile, data->method_names[i]);
		if (uses[data->method_names[i]] > 1 && allowance > 0) {
			name = arena_adopt(
				profile->arena,
				xasprintf("%s%s", name, profile_string(profile, data->method_signatures[i])));
			allowance -= MIN(allowance, strlen(name));
		}
		vec_add(&profile->method_names, name);
	}
}

/* Cold code that kept no window is known only by its detail. The bound is for a crafted profile, whose codes can all
 * share one long string. */
static void mark_cut_codes(struct profile *profile)
{
	vec_foreach(code, &profile->codes) {
		const char *detail = profile_string(profile, code->detail);
		if (code->bytes.left == 0 && !code->whole && strnlen(detail, KIB) < KIB &&
		    ends_with(detail, COLD_DETAIL))
			code->is_cut = true;
	}
}

/* The second name is that of the loop's cases, in a build with tail calls. */
static bool is_cpython_loop(const char *name)
{
	return starts_with(name, "_PyEval_EvalFrameDefault") || starts_with(name, "_TAIL_CALL_");
}

static void mark_interpreters(struct profile *profile)
{
	bool has_python = false;
	vec_foreach(code, &profile->codes) {
		const char *origin = profile_string(profile, code->origin);
		code->is_interpreter = streq(origin, INTERPRETER_ORIGIN);
		has_python |= streq(origin, PYTHON_ORIGIN);
	}
	if (has_python)
		vec_foreach(code, &profile->codes)
			code->is_interpreter |= is_cpython_loop(profile_method_name(profile, code->method));
}

static struct profile_thread thread_from(const struct profile *profile, const Hotasm__Thread *thread)
{
	const char *java_state = thread->java_state ? profile_string(profile, thread->java_state) : NULL;
	return (struct profile_thread){ thread->process,
					thread->tid,
					profile_string(profile, thread->name),
					java_state,
					thread->cpu_ns,
					thread->awaited ? profile_string(profile, thread->awaited) : NULL,
					thread->virtual_thread ? profile_string(profile, thread->virtual_thread) : NULL,
					thread->awaited_owner,
					thread->has_allocated_bytes,
					thread->allocated_bytes,
					thread->allocation_ns,
					thread->is_allocation_partial,
					thread->kernel_name ? profile_string(profile, thread->kernel_name) : NULL };
}

static struct profile_warning warning_from(const struct profile *profile, const Hotasm__Warning *warning)
{
	return (struct profile_warning){ profile_string(profile, warning->code),
					 profile_string(profile, warning->message) };
}

static struct profile_counter counter_from(const char *name, const Hotasm__Counter *message)
{
	struct profile_counter counter = { .name = name,
					   .value = message->count,
					   .running_share = 1,
					   .type = message->type,
					   .config = message->config,
					   .excludes_user = message->excludes_user,
					   .excludes_kernel = message->excludes_kernel,
					   .is_time = message->is_time,
					   .is_on_some_cores = message->is_on_some_cores };
	if (message->running_ns >= message->enabled_ns)
		return counter;
	counter.running_share = (double)message->running_ns / (double)message->enabled_ns;
	/* Only the time that an event spent waiting for a counter is made up for, not that on cores which lack it. */
	if (message->running_ns > 0 && !message->is_on_some_cores) {
		unsigned __int128 scaled =
			(unsigned __int128)message->count * message->enabled_ns / message->running_ns;
		counter.value = (uint64_t)MIN(scaled, INT64_MAX);
	}
	return counter;
}

/* The names are missing if an older daemon has since served the trial from the state directory. */
static void read_counters(struct profile *profile)
{
	const Hotasm__Profile *data = profile->data;
	if (data->n_counters != profile->trial->n_counted_events)
		return;
	for (size_t i = 0; i < data->n_counters; i++)
		vec_add(&profile->counters, counter_from(profile->trial->counted_events[i], data->counters[i]));
}

static struct profile_process process_from(const struct profile *profile, const Hotasm__Process *message)
{
	struct profile_process process = { message->pid, profile_string(profile, message->name),
					   profile_string(profile, message->cgroup) };
	if (message->id == 0)
		return process;
	process.has_ended = message->has_ended && message->end_ns <= profile->time.end_ns;
	process.end_ns = process.has_ended ? MAX(message->end_ns, profile->time.start_ns) : profile->time.end_ns;
	process.start_ns = MIN(MAX(message->start_ns, profile->time.start_ns), process.end_ns);
	if ((unsigned)message->command_line <= HOTASM__PROCESS__COMMAND_LINE__NO_ROOM)
		process.command_line = message->command_line;
	if (process.command_line == HOTASM__PROCESS__COMMAND_LINE__WHOLE ||
	    process.command_line == HOTASM__PROCESS__COMMAND_LINE__CUT)
		process.raw_arguments = cursor_of(message->arguments.data, message->arguments.len);
	return process;
}

static void read_processes(struct profile *profile)
{
	const Hotasm__Profile *data = profile->data;
	for (size_t i = 0; i < data->n_processes; i++)
		vec_add(&profile->processes, process_from(profile, data->processes[i]));

	_cleanup_(map_clear) struct map by_id = { 0 };
	for (size_t i = 0; i < data->n_processes; i++)
		if (data->processes[i]->id)
			map_put_pointer(&by_id, data->processes[i]->id, 0, &profile->processes.items[i]);
	profile->has_jobs = by_id.count > 0;
	for (size_t i = 0; i < data->n_processes; i++)
		if (data->processes[i]->parent_id < data->processes[i]->id)
			profile->processes.items[i].parent = map_get_pointer(&by_id, data->processes[i]->parent_id, 0);
}

/* Processes of different cgroups can be in one container. `cgroups` has those of the containers so far. */
static uint32_t add_container(struct profile *profile, struct container container, struct string_table *cgroups)
{
	uint32_t id = string_table_add(cgroups, container.cgroup[0] ? container.cgroup : container.kind) - 1;
	if (id == profile->containers.count)
		vec_add(&profile->containers, container);
	else
		container_clear(&container);
	return id;
}

static void read_containers(struct profile *profile)
{
	_cleanup_(string_table_clear) struct string_table cgroups = { 0 };
	_cleanup_(map_clear) struct map known = { 0 }; /* string id, is_kernel_thread -> 1 + container */
	for (size_t i = 0; i < profile->processes.count; i++) {
		const Hotasm__Process *message = profile->data->processes[i];
		struct profile_process *process = &profile->processes.items[i];
		bool is_kernel = message->is_kernel_thread;
		if (!map_get(&known, message->cgroup, is_kernel))
			map_put(&known, message->cgroup, is_kernel,
				1 + add_container(profile, container_of(process->cgroup, is_kernel), &cgroups));
		process->container = (uint32_t)map_get(&known, message->cgroup, is_kernel) - 1;
	}
}

static void read_tables(struct profile *profile)
{
	const Hotasm__Profile *data = profile->data;
	profile_time_read(profile->trial, data, &profile->time);
	profile->elapsed_ns = profile->time.end_ns - profile->time.start_ns;
	profile->bucket_ns = data->bucket_ns;
	profile->has_checkpoint = data->n_events > 0;
	profile->has_stacks = data->has_stacks;
	profile->has_containers = profile->trial->is_whole_machine || profile->trial->cgroup_id != 0;
	profile->has_states = profile->contents.counts[COUNT_STATES].count > 0;
	profile->program_path = data->program_path;
	profile->program_build_id = data->program_build_id;
	profile->frame_count = data->n_frame_methods;
	profile->location_count = data->n_location_codes;
	profile->stack_count = data->n_stack_locations;
	profile->count_rows = profile->contents.counts[COUNT_STACKS].count;

	for (size_t i = 0; i < data->n_events; i++) {
		const Hotasm__Event *event = data->events[i];
		profile->events[i] = (struct profile_event){ event->lost, event->precise, event->is_time };
	}
	mark_cut_codes(profile);
	mark_interpreters(profile);
	read_processes(profile);
	if (profile->has_containers)
		read_containers(profile);
	read_counters(profile);
	for (size_t i = 0; i < data->n_threads; i++)
		vec_add(&profile->threads, thread_from(profile, data->threads[i]));
	for (size_t i = 0; i < data->n_warnings; i++)
		vec_add(&profile->warnings, warning_from(profile, data->warnings[i]));
	for (size_t i = 0; i < data->n_caveats; i++)
		vec_add(&profile->caveats, warning_from(profile, data->caveats[i]));
}

int profile_parse(struct cursor file, struct profile **ret, struct failure *failure)
{
	struct cursor trial, compressed;
	int r = split_file(file, &trial, &compressed, failure);
	if (r < 0)
		return r;
	_cleanup_(profile_freep) struct profile *profile = xcalloc(1, sizeof(*profile));
	profile->arena = arena_new();
	profile->trial = hotasm__trial__unpack(arena_allocator(profile->arena, MIB), trial.left, trial.at);
	if (!profile->trial || profile->trial->n_events == 0 || profile->trial->n_events > MAX_EVENTS)
		return damaged(failure, "its header does not decode");
	profile->event_count = profile->trial->n_events;
	const char *fault = contents_read(compressed, profile->arena, &profile->contents);
	if (fault)
		return damaged(failure, fault);
	profile->data = profile->contents.message;
	fault = profile_codes_read(&profile->contents, profile->event_count, profile->arena, &profile->codes,
				   &profile->target_names);
	if (fault)
		return damaged(failure, fault);
	read_strings(profile);
	profile_name_methods(profile);
	read_tables(profile);
	*ret = take_ptr(profile);
	return 0;
}

void profile_free(struct profile *profile)
{
	if (!profile)
		return;
	vec_free(&profile->strings);
	vec_free(&profile->method_names);
	vec_free(&profile->counters);
	profile_codes_clear(&profile->codes);
	vec_free(&profile->target_names);
	contents_clear(&profile->contents);
	profile_time_clear(&profile->time);
	vec_free(&profile->processes);
	vec_foreach(container, &profile->containers)
		container_clear(container);
	vec_free(&profile->containers);
	vec_free(&profile->threads);
	vec_free(&profile->warnings);
	vec_free(&profile->caveats);
	arena_free(profile->arena);
	free(profile);
}

const char *profile_code_annotation(const struct profile *profile, const struct profile_code *code, uint32_t offset)
{
	const Hotasm__Code *message = profile_code_message(code);
	size_t index = partition_point(message->comment_offsets, message->n_comment_offsets, *it < offset);
	if (index == message->n_comment_offsets || message->comment_offsets[index] != offset)
		return NULL;
	return profile_string(profile, message->comment_texts[index]);
}

char *profile_code_operand_note(const struct profile *profile, const struct profile_code *code, uint32_t offset)
{
	enum {
		MAX_NOTES = 8 /* more than an instruction has operands; a crafted profile could repeat a long string */
	};
	const Hotasm__Code *message = profile_code_message(code);
	size_t first = partition_point(message->note_offsets, message->n_note_offsets, *it < offset);
	size_t end = MIN(message->n_note_offsets, first + MAX_NOTES);
	char *text = NULL;
	for (size_t i = first; i < end && message->note_offsets[i] == offset; i++) {
		_cleanup_free_ char *before = text;
		const char *note = profile_string(profile, message->note_texts[i]);
		text = before ? xasprintf("%s, %s", before, note) : xstrdup(note);
	}
	return text;
}

static uint32_t find_target(const Hotasm__Code *message, int64_t offset)
{
	size_t index = partition_point(message->target_offsets, message->n_target_offsets, *it < offset);
	return index < message->n_target_offsets && message->target_offsets[index] == offset
		       ? message->target_names[index]
		       : 0;
}

const char *profile_code_target_name(const struct profile *profile, const struct profile_code *code, int64_t offset)
{
	uint32_t name = find_target(profile_code_message(code), offset);
	if (name == 0 && code->whole)
		name = find_target(profile_code_message(code->whole),
				   (int64_t)((uint64_t)offset + profile_code_window_start(code)));
	return name ? profile_string(profile, name) : NULL;
}

void profile_process_arguments(const struct profile_process *process, argument_vec *ret)
{
	struct cursor input = process->raw_arguments;
	input.left = MIN(input.left, MAX_COMMAND_LINE_BYTES);
	while (input.left > 0) {
		/* The last argument lacks its NUL if the command line was cut, or if the process wrote over it. */
		_cleanup_free_ char *argument = xstrndup((const char *)input.at, input.left);
		cursor_skip(&input, MIN(strlen(argument) + 1, input.left));
		vec_add(ret, text_sanitize(argument));
	}
}

void argument_vec_clear(argument_vec *arguments)
{
	vec_foreach(argument, arguments)
		free(*argument);
	vec_free(arguments);
}

void profile_omit_command_lines(struct profile *profile)
{
	for (size_t i = 0; i < profile->data->n_processes; i++) {
		Hotasm__Process *process = profile->data->processes[i];
		process->arguments = (ProtobufCBinaryData){ 0 };
		process->command_line = HOTASM__PROCESS__COMMAND_LINE__OMITTED;
	}
}

bool profile_has_warning(const struct profile *profile, const char *code)
{
	vec_foreach(warning, &profile->warnings)
		if (streq(warning->code, code))
			return true;
	return false;
}

uint32_t profile_add_string(struct profile *profile, const char *text)
{
	vec_add(&profile->strings, arena_adopt(profile->arena, text_sanitize(text)));
	return (uint32_t)profile->strings.count - 1;
}

void profile_add_warning(struct profile *profile, const char *code, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	_cleanup_free_ char *message = xvasprintf(format, arguments);
	va_end(arguments);
	vec_add(&profile->warnings, { code, arena_adopt(profile->arena, text_sanitize(message)) });
}

const char *profile_state_name(uint32_t state)
{
	static const char *const names[STATE_COUNT] = { "running", "sleeping", "disk", "stopped" };
	return names[state];
}

bool profile_count_is_waiting(const struct profile *profile, const struct profile_count *count)
{
	return !streq(profile_state_name(count->state), "running") ||
	       (count->java_state && !streq(profile_string(profile, count->java_state), "RUNNABLE"));
}
