#include "daemon/resolver/runtimes/python/stacks.h"

#define TAIL_CALL_PREFIX "_TAIL_CALL_" /* in such a build, the eval loop calls a function for each opcode */
#define TRAMPOLINE_PREFIX "py::"       /* -X perf calls the eval loop through a stub that is named after the function */

struct interleaving {
	const struct python_interpreter *interpreter;
	struct catalog *catalog;
	struct unwind *unwind;
	bool is_whole;
	/* The native frames, innermost first, without the [truncated] marker. */
	const uint32_t *native;
	size_t native_count;
	size_t next_native,
		next_host; /* the first that has not been copied or folded, and the first that can be a host */
	u32_vec group;     /* the Python frames that wait for their host */
	u32_vec result;
	bool has_python; /* in the result so far */
};

static const struct code *native_code(const struct interleaving *state, size_t index)
{
	return state->catalog->codes.items[state->catalog->locations.items[state->native[index]].code];
}

static const char *name_of(const struct catalog *catalog, const struct code *code)
{
	return catalog_text(catalog, catalog->methods.items[code->method].first);
}

static bool is_eval_loop(const struct interleaving *state, size_t index)
{
	return python_interpreter_is_eval_loop(state->interpreter, state->catalog, native_code(state, index));
}

static bool is_folded(const struct interleaving *state, size_t index)
{
	bool is_root = state->is_whole && index + 1 == state->native_count;
	/* An eval loop beyond the last host runs frames of another chain, as of an outer interpreter or greenlet. */
	if (index == 0 || is_root || (index >= state->next_host && is_eval_loop(state, index)))
		return false;
	const struct code *code = native_code(state, index);
	if (code->path != state->interpreter->path)
		return state->has_python && !code->path &&
		       starts_with(name_of(state->catalog, code), TRAMPOLINE_PREFIX);
	if (state->has_python && !state->interpreter->is_embedded)
		return true;
	const char *name = name_of(state->catalog, code);
	if (starts_with(name, TAIL_CALL_PREFIX))
		return true;
	return state->has_python && (starts_with(name, "Py") || starts_with(name, "_Py") || is_eval_loop(state, index));
}

static void copy_native_frames(struct interleaving *state, size_t end)
{
	for (; state->next_native < MIN(end, state->native_count); state->next_native++)
		if (!is_folded(state, state->next_native))
			vec_add(&state->result, state->native[state->next_native]);
}

/* These two return native_count if the host is not among the native frames. */
static size_t find_host_by_name(const struct interleaving *state)
{
	size_t host = state->next_host;
	while (host < state->native_count && !is_eval_loop(state, host))
		host++;
	return MIN(host, state->native_count);
}

/* `address` is that of one of the host's local variables. This needs no symbol, and holds in a prologue too. */
static size_t find_host_by_address(const struct interleaving *state, uint64_t address)
{
	const u64_vec *ends = state->unwind->frame_ends;
	if (address < state->unwind->stack_start || ends->count < state->native_count)
		return state->native_count;
	/* The repair of a skid drops frames from the inner end. */
	size_t dropped = ends->count - state->native_count;
	for (size_t host = state->next_host; host < state->native_count; host++) {
		uint64_t end = ends->items[dropped + host];
		if (end == UNKNOWN_FRAME_END)
			return is_eval_loop(state, host) ? host : state->native_count;
		if (address < end)
			return host;
	}
	return state->native_count;
}

static void place_group(struct interleaving *state, size_t host)
{
	state->next_host = host + 1;
	if (state->group.count == 0)
		return;
	copy_native_frames(state, MAX(host, 1));
	vec_append(&state->result, state->group.items, state->group.count);
	state->group.count = 0;
	state->has_python = true;
}

/* Up to 3.10 the nth Python frame belongs to the nth eval loop, unless the innermost loop has yet to link its frame or
 * has already unlinked it. */
static void skip_idle_host(struct interleaving *state, size_t frame_count)
{
	size_t hosts = 0;
	for (size_t i = 0; i < state->native_count; i++)
		hosts += is_eval_loop(state, i);
	if (state->is_whole && state->unwind->capture_state == CAPTURE_WHOLE && hosts == frame_count + 1)
		state->next_host = find_host_by_name(state) + 1;
}

/* Returns false if the frame cannot be named. */
static bool add_to_group(struct interleaving *state, struct python_locator *locator, const struct captured_frame *frame)
{
	uint32_t location;
	int r = python_locator_locate(locator, state->interpreter, state->unwind->process, frame, &location);
	if (r == -ESTALE)
		location = catalog_placeholder(state->catalog, UNKNOWN_NAME, UNKNOWN_NAME, 0);
	if (r != -ENOENT)
		vec_add(&state->group, location);
	return r != -ESTALE;
}

static uint32_t locate_truncation(struct catalog *catalog, enum capture_state capture_state)
{
	uint32_t caveat = capture_state == CAPTURE_CUT
				  ? catalog_caveat(catalog, TRUNCATION_CODE,
						   "have more than %u Python frames, the most that a sample holds.",
						   MAX_CAPTURED_FRAMES)
				  : catalog_caveat(catalog, TRUNCATION_CODE,
						   "have a Python frame that leads to no valid caller.");
	return catalog_placeholder(catalog, UNKNOWN_NAME, TRUNCATED_NAME, caveat);
}

static void interleaving_clear(struct interleaving *state)
{
	vec_free(&state->group);
	vec_free(&state->result);
}

enum python_stack python_stacks_interleave(struct python_locator *locator, const struct python_interpreter *interpreter,
					   struct unwind *unwind, bool is_whole)
{
	u32_vec *locations = unwind->locations;
	struct catalog *catalog = &unwind->process->context->catalog;
	_cleanup_(interleaving_clear) struct interleaving state = { interpreter,      catalog,
								    unwind,           is_whole,
								    locations->items, locations->count - !is_whole };
	struct cursor frames = unwind->captured;
	size_t frame_count = frames.left / sizeof(struct captured_frame);
	vec_reserve(&state.result, locations->count + frame_count);
	bool has_inline_frames = python_layout_has_inline_frames(interpreter->layout);
	if (!has_inline_frames)
		skip_idle_host(&state, frame_count);

	bool is_named = true, is_group_open = false;
	for (struct captured_frame frame; cursor_read(&frames, &frame) == 0;) {
		bool is_shim = frame.owner >= interpreter->plan.least_shim_owner;
		if (!is_shim)
			is_named &= add_to_group(&state, locator, &frame);
		is_group_open = has_inline_frames && !is_shim && !frame.is_entry;
		if (!has_inline_frames)
			place_group(&state, find_host_by_name(&state));
		else if (!is_group_open)
			place_group(&state, find_host_by_address(&state, frame.address));
	}
	if (is_group_open)
		place_group(&state, find_host_by_name(&state));
	if (!state.has_python)
		return PYTHON_STACK_NONE;

	/* Where Python frames are missing, the native ones beyond would pass for the callers of the last. */
	if (is_group_open || unwind->capture_state != CAPTURE_WHOLE) {
		vec_add(&state.result, locate_truncation(catalog, unwind->capture_state));
	} else {
		copy_native_frames(&state, state.native_count);
		if (!is_whole)
			vec_add(&state.result, unwind_last_location(unwind));
	}
	locations->count = 0;
	vec_append(locations, state.result.items, state.result.count);
	return is_named ? PYTHON_STACK_NAMED : PYTHON_STACK_PARTIAL;
}
