/* The runtime for V8, the JavaScript engine of Node. It names, copies and unwinds V8's code by reading the process's
 * memory from outside, with no flag, agent or pause. V8's own C++ code is the native runtime's.
 *
 * How it works, and the files under src/ of V8 that each step follows:
 *
 * 1. Node exports constants that describe V8's objects, and a table by version has the rest. See engine.h and layout.h.
 * 2. The header of the page that holds a pc leads to its isolate (heap/memory-chunk.h). See isolate.h.
 * 3. Instructions start on 64 bytes, after a header, so a search downwards from the pc finds their Code
 *    (objects/code.h). See code_object.h.
 * 4. Optimized code points to its SharedFunctionInfo, which has the name and the Script; see scripts.h. For Sparkplug
 *    code and bytecode, the scripts are searched; see function_index.h.
 * 5. Tables of positions give lines and inlined functions. See positions.h and code_rows.h.
 * 6. Builtins and bytecode handlers are in the file; see builtins.h. WebAssembly is labelled; see wasm.h.
 * 7. All of V8's frames are chained by the frame pointer. See stacks/frames.h.
 *
 * The program keeps running meanwhile, and a full garbage collection moves and frees code. isolate.h and code.h decide
 * whether what is read is what was sampled; if not, the sample is [unknown]. locator.h is the way in to all that.
 *
 * What differs between versions (Node 18, 20, 22 and 24 are tested):
 *
 *   V8 10.2  has the instructions inside the Code, and empties its deoptimization data when it deoptimizes.
 *   11.3     moves the instructions to an InstructionStream.
 *   12.4     keeps code, bytecode and their tables in "trusted" arrays.
 *   13.6     has Maglev on, reaches a page's Heap through its metadata, and wraps the SharedFunctionInfo of optimized
 *            code. It exports few functions, so a stripped build lacks the sizes of bytecodes, and Sparkplug's lines.
 *
 * Other versions, and builds with compressed pointers such as Electron's, are left to the JIT runtime, which needs a
 * perf map. So is any process that has a perf map or a jitdump. */

#include "daemon/resolver/runtimes/v8/v8.h"

#include "daemon/resolver/process/elf_mapping.h"
#include "daemon/resolver/runtimes/v8/builtins.h"
#include "daemon/resolver/runtimes/v8/engine.h"
#include "daemon/resolver/runtimes/v8/stacks/frames.h"

/* The state for one process. */
struct v8_state {
	enum {
		STAGE_UNTRIED,
		STAGE_FOUND,   /* its V8 has been looked for, and `error` is the result */
		STAGE_CHECKED, /* so have the symbols, which takes longer, and waits for a sample in V8 */
		STAGE_SETTLED, /* it has run generated code, by which time any perf map exists */
	} stage;
	int error;          /* as from v8_engine_find() */
	const char *reason; /* for -ENOTSUP */
	struct v8_locator locator;
	struct wasm_code wasm;
};

static struct v8_state *add_state(struct process *process)
{
	void **state = runtime_state(process, &v8_runtime);
	if (!*state)
		*state = xcalloc(1, sizeof(struct v8_state));
	return *state;
}

static void find_engine(struct v8_state *state, struct process *process)
{
	if (state->stage != STAGE_UNTRIED)
		return;
	struct v8 v8;
	state->stage = STAGE_FOUND;
	state->error = v8_engine_find(process, &v8, &state->reason);
	if (v8.image)
		v8_locator_init(&state->locator, &v8);
	if (state->error == 0)
		v8_locator_find_isolates(&state->locator);
}

static void check_engine(struct v8_state *state)
{
	const struct v8 *v8 = &state->locator.v8;
	const struct elf_file *file = image_file(v8->image);
	state->stage = STAGE_CHECKED;
	state->reason = file ? v8_layout_check(&v8->layout, file, image_symbols(v8->image)) : NULL;
	if (state->reason)
		state->error = -ENOTSUP;
}

static void settle(struct v8_state *state, struct process *process)
{
	state->stage = STAGE_SETTLED;
	if (state->error != -ENOENT && v8_engine_lists_code(process)) {
		state->error = -EEXIST;
		process_forget_steps(process);
	}
	if (state->error == -ENOTSUP)
		v8_engine_warn_unknown(&state->locator.v8, state->reason);
}

/* The state of a process whose V8 can be read, if a mapping may hold code of that; otherwise NULL. A process with no
 * file that is named like Node is looked at only once it runs generated code. */
static struct v8_state *state_for(struct process *process, const struct mapping *mapping)
{
	struct v8_state *state = *runtime_state(process, &v8_runtime);
	bool is_generated = !mapping->path;
	if (!is_generated && (!state || !v8_engine_is_possible(mapping->image)))
		return NULL;
	if (!state || state->stage != STAGE_SETTLED) {
		state = add_state(process);
		find_engine(state, process);
		if (state->stage == STAGE_FOUND && state->error == 0)
			check_engine(state);
		if (is_generated)
			settle(state, process);
	}
	return state->error == 0 && (is_generated || mapping->image == state->locator.v8.image) ? state : NULL;
}

static uint32_t locate(const struct lookup *lookup)
{
	struct v8_state *state = state_for(lookup->process, lookup->mapping);
	if (!state)
		return NO_LOCATION;
	struct builtin_site site;
	if (builtins_find(state->locator.v8.image, lookup, &site))
		return builtins_locate(&site, lookup);
	uint64_t vaddr;
	if (lookup->mapping->path || elf_mapping_vaddr(lookup->process, lookup->mapping, lookup->address, &vaddr) == 0)
		return NO_LOCATION;
	uint32_t location = v8_locate_code(&state->locator, lookup->address, lookup->time_ns, lookup->is_caller);
	return location != NO_LOCATION ? location : wasm_locate(&state->wasm, state->locator.v8.image, lookup);
}

static char *name(const struct lookup *lookup)
{
	const struct v8_state *state = *runtime_state(lookup->process, &v8_runtime);
	struct builtin_site site;
	if (!state || state->stage < STAGE_CHECKED || state->error < 0)
		return NULL;
	return builtins_find(state->locator.v8.image, lookup, &site) ? builtins_name(&site) : NULL;
}

static enum unwind_step unwind_frame(struct unwind *unwind, const struct mapping *mapping)
{
	struct v8_state *state = state_for(unwind->process, mapping);
	return state ? v8_frames_unwind(&state->locator, &state->wasm, unwind, mapping) : UNWIND_NOT_MINE;
}

static enum unwind_step repeat_step(struct unwind *unwind, struct cached_step *step)
{
	struct v8_state *state = unwind->process->runtime_states[step->runtime];
	return v8_frames_repeat_step(&state->locator, unwind, step);
}

static void forget(struct process *process)
{
	_cleanup_free_ struct v8_state *state = take_ptr(*runtime_state(process, &v8_runtime));
	if (!state)
		return;
	wasm_clear(&state->wasm);
	v8_locator_clear(&state->locator);
}

/* A process can run other generated code before it loads V8, so a large file cancels an earlier failure to find one. */
static void notice_mapping(struct process *process, const struct mapping *mapping)
{
	struct v8_state *state = *runtime_state(process, &v8_runtime);
	if (state)
		wasm_notice_mapping(&state->wasm, mapping);
	if (state && state->error == -ENOENT && v8_engine_is_possible(mapping->image))
		forget(process);
	if (v8_engine_is_likely(mapping->image))
		add_state(process);
}

static void collect(struct process *process, struct marks *marks)
{
	struct v8_state *state = *runtime_state(process, &v8_runtime);
	if (!state)
		return;
	v8_locator_collect(&state->locator, marks);
	wasm_collect(&state->wasm, marks);
}

/* Polls the isolates of a running Node before its first samples come. If it cannot be read, the user learns that even
 * if it is idle. */
static void prepare(struct process *process)
{
	struct v8_state *state = *runtime_state(process, &v8_runtime);
	if (!state)
		return;
	find_engine(state, process);
	if (state->error == -ENOTSUP)
		v8_engine_warn_unknown(&state->locator.v8, state->reason);
	if (state->error == -EACCES)
		catalog_warn(&process->context->catalog, "v8-no-memory", 0, "%s", v8_engine_explain_no_memory(process));
}

/* A snapshot has no second sample, so a Node of another name must be known before its first builtin. */
static void prepare_snapshot(struct process *process)
{
	if (process->has_jit_memory)
		add_state(process);
	prepare(process);
}

static void watch_threads(struct process *process, thread_vec *threads, enum watch_moment moment, uint64_t begin_ns)
{
	if (moment == WATCH_BEGIN)
		prepare(process);
}

static const char *advise(struct process *process)
{
	const struct v8_state *state = *runtime_state(process, &v8_runtime);
	return state && state->error == -EACCES ? v8_engine_explain_no_memory(process) : NULL;
}

const struct runtime v8_runtime = {
	.locate = locate,
	.name = name,
	.unwind = unwind_frame,
	.repeat_step = repeat_step,
	.notice_mapping = notice_mapping,
	.forget = forget,
	.collect = collect,
	.prepare_snapshot = prepare_snapshot,
	.watch_threads = watch_threads,
	.advise = advise,
};
