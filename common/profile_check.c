#include "common/profile_check.h"

#include "common/base.h"
#include "common/bounds.h"

static bool all_below(const uint32_t *values, size_t count, size_t expected_count, size_t limit)
{
	for (size_t i = 0; i < count; i++)
		if (values[i] >= limit)
			return false;
	return count == expected_count;
}

/* Whether a repeated field has exactly `rows` values, all below `limit`. */
#define is_column(message, name, rows, limit) all_below((message)->name, (message)->n_##name, rows, limit)

static bool none_is_zero(const uint32_t *values, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (values[i] == 0)
			return false;
	return true;
}

/* Row 0 stands for "no parent", so it has none itself, and every chain of parents ends there. */
static bool is_shallow_forest(const uint32_t *parents, size_t count, size_t expected_count, unsigned max_depth)
{
	if (count > 0 && parents[0] != 0)
		return false;
	_cleanup_free_ uint32_t *depths = xcalloc(count, sizeof(*depths));
	for (size_t i = 1; i < count; i++) {
		if (parents[i] >= i || depths[parents[i]] >= max_depth)
			return false;
		depths[i] = depths[parents[i]] + 1;
	}
	return count == expected_count;
}

#define is_ascending(message, name) \
	({ \
		size_t at_ = 1; \
		while (at_ < (message)->n_##name && (message)->name[at_ - 1] <= (message)->name[at_]) \
			at_++; \
		at_ >= (message)->n_##name; \
	})

static bool is_code_sound(const Hotasm__Profile *data, const Hotasm__Code *code, size_t strings)
{
	return code->source < strings && code->detail < strings && code->path < strings && code->build_id < strings &&
	       code->method < data->n_method_names && code->caveat < data->n_caveats && code->size <= MAX_CODE_BYTES &&
	       code->data.len <= MAX_CODE_BYTES &&
	       is_column(code, line_frames, code->n_line_offsets, data->n_frame_methods) &&
	       is_column(code, comment_texts, code->n_comment_offsets, strings) &&
	       is_column(code, note_texts, code->n_note_offsets, strings) && is_ascending(code, note_offsets) &&
	       is_column(code, allocation_classes, code->n_allocation_offsets, strings) &&
	       is_ascending(code, allocation_offsets) && is_column(code, trap_reasons, code->n_trap_counts, strings) &&
	       is_column(code, target_names, code->n_target_offsets, strings) && is_ascending(code, line_offsets) &&
	       is_ascending(code, comment_offsets) && is_ascending(code, target_offsets);
}

/* Also gives the size of each code, which the locations are checked against. */
static bool are_codes_sound(const Hotasm__Profile *data, struct code_stream codes, size_t strings, uint32_t *sizes)
{
	_cleanup_free_ bool *is_window = xcalloc(codes.count, sizeof(*is_window));
	for (size_t i = 0; i < codes.count; i++) {
		const Hotasm__Code *code = codes.next(codes.context);
		if (!code || !is_code_sound(data, code, strings))
			return false;
		sizes[i] = code->size;
		is_window[i] = code->cut_from != 0;
		if (is_window[i] && (code->cut_from > i || is_window[code->cut_from - 1]))
			return false;
	}
	return true;
}

static bool are_warnings_sound(Hotasm__Warning *const *warnings, size_t count, size_t strings)
{
	for (size_t i = 0; i < count; i++)
		if (warnings[i]->code >= strings || warnings[i]->message >= strings)
			return false;
	return true;
}

static bool are_tasks_sound(const Hotasm__Profile *data, size_t strings)
{
	for (size_t i = 0; i < data->n_processes; i++)
		if (data->processes[i]->name >= strings || data->processes[i]->cgroup >= strings)
			return false;
	for (size_t i = 0; i < data->n_threads; i++)
		if (data->threads[i]->name >= strings || data->threads[i]->java_state >= strings ||
		    data->threads[i]->kernel_name >= strings || data->threads[i]->awaited >= strings ||
		    data->threads[i]->virtual_thread >= strings || data->threads[i]->awaited_owner > data->n_threads ||
		    data->threads[i]->process >= data->n_processes)
			return false;
	return true;
}

static bool are_locations_sound(const Hotasm__Profile *data, const uint32_t *code_sizes, size_t code_count)
{
	size_t count = data->n_location_offsets;
	if (!is_column(data, location_codes, count, code_count) ||
	    !is_column(data, location_frames, count, data->n_frame_methods))
		return false;
	for (size_t i = 0; i < count; i++)
		if (data->location_offsets[i] >= MAX(code_sizes[data->location_codes[i]], 1))
			return false;
	return true;
}

static bool are_epochs_sound(const Hotasm__Profile *data, size_t strings)
{
	for (size_t i = 0; i < data->n_epochs; i++) {
		const Hotasm__Epoch *epoch = data->epochs[i];
		if (epoch->label >= strings || epoch->paused_ns > epoch->start_ns || epoch->start_ns >= epoch->end_ns ||
		    epoch->end_ns > INT64_MAX)
			return false;
		if (i == 0)
			continue;
		const Hotasm__Epoch *before = data->epochs[i - 1];
		if (epoch->start_ns < before->end_ns ||
		    epoch->paused_ns != before->paused_ns + (epoch->start_ns - before->end_ns))
			return false;
	}
	return data->origin_unix_ns <= INT64_MAX;
}

static bool are_counts_sound(const Hotasm__Profile *data, size_t event_count, size_t strings)
{
	size_t rows = data->n_count_buckets;
	return is_column(data, count_buckets, rows, MAX_BUCKETS) &&
	       is_column(data, count_threads, rows, data->n_threads) &&
	       is_column(data, count_events, rows, event_count) &&
	       is_column(data, count_stacks, rows, data->n_stack_locations) && none_is_zero(data->count_stacks, rows) &&
	       is_column(data, count_states, data->n_count_states ? rows : 0, STATE_COUNT) &&
	       is_column(data, count_java_states, data->n_count_java_states ? rows : 0, strings) &&
	       is_column(data, count_epochs, data->n_epochs > 1 ? rows : 0, data->n_epochs) &&
	       data->n_count_samples == rows && data->n_count_weights == rows && (rows == 0 || data->bucket_ns > 0) &&
	       data->bucket_ns <= INT64_MAX / MAX_BUCKETS && data->elapsed_ns <= INT64_MAX;
}

static size_t count_strings(ProtobufCBinaryData strings)
{
	size_t count = 0;
	for (size_t i = 0; i < strings.len; i++)
		count += strings.data[i] == '\0';
	return count;
}

const char *profile_check_with_codes(const Hotasm__Profile *data, size_t event_count, struct code_stream codes)
{
	size_t strings = count_strings(data->strings), methods = data->n_method_names, frames = data->n_frame_methods;
	if (data->strings.len > 0 &&
	    (data->strings.data[0] != '\0' || data->strings.data[data->strings.len - 1] != '\0'))
		return "strings";
	if (data->program_path >= MAX(strings, 1) || data->program_build_id >= MAX(strings, 1))
		return "program";
	if (data->n_events != 0 && data->n_events != event_count)
		return "events";
	if (data->n_counters > MAX_COUNTED_EVENTS)
		return "counters";
	if (!is_column(data, method_names, methods, strings) || !is_column(data, method_signatures, methods, strings))
		return "methods";
	if (!is_column(data, frame_methods, frames, methods) || !is_column(data, frame_files, frames, strings) ||
	    !is_column(data, frame_operations, data->n_frame_operations ? frames : 0, strings) ||
	    data->n_frame_lines != frames || data->n_frame_bytecodes != frames ||
	    !is_shallow_forest(data->frame_parents, data->n_frame_parents, frames, MAX_INLINE_DEPTH))
		return "frames";
	if (data->n_warnings > MAX_PROFILE_WARNINGS || !are_warnings_sound(data->warnings, data->n_warnings, strings) ||
	    !are_warnings_sound(data->caveats, data->n_caveats, strings))
		return "warnings";
	_cleanup_free_ uint32_t *code_sizes = xcalloc(codes.count, sizeof(*code_sizes));
	if (!are_codes_sound(data, codes, strings, code_sizes))
		return "code";
	if (!are_tasks_sound(data, strings))
		return "threads";
	if (!are_locations_sound(data, code_sizes, codes.count))
		return "locations";
	if (!is_column(data, stack_locations, data->n_stack_locations, data->n_location_codes) ||
	    !is_shallow_forest(data->stack_parents, data->n_stack_parents, data->n_stack_locations, MAX_STACK_DEPTH))
		return "stacks";
	if (!are_epochs_sound(data, strings))
		return "epochs";
	return are_counts_sound(data, event_count, strings) ? NULL : "counts";
}

static const Hotasm__Code *next_in_array(void *context)
{
	Hotasm__Code ***position = context;
	return *(*position)++;
}

const char *profile_check(const Hotasm__Profile *data, size_t event_count)
{
	Hotasm__Code **position = data->codes;
	return profile_check_with_codes(data, event_count,
					(struct code_stream){ data->n_codes, next_in_array, &position });
}
