/* The runtime for CPython 3.9 to 3.14, with the GIL or free-threaded. It adds Python's frames to the native stacks,
 * from outside, with no flag. The interpreter's machine code is the native runtime's.
 *
 * How it works, and the files of CPython that each step follows:
 *
 * 1. When the program or libpython is mapped, its exported variables give the version, and that a row of offsets. These
 *    are checked against what the build says of itself. See interpreter.h and layout.h.
 * 2. The offsets go to the sampler as a capture plan (daemon/capture.h). With each sample, it follows the thread's
 *    pthread key to its PyThreadState (Python/pystate.c), and from there the chain of frames.
 * 3. A frame's code object gives its name, file and lines (Objects/codeobject.c). It is read once, if it still has the
 *    stamp that it had at the sample. See code_object.h, line_table.h and locator.h.
 * 4. The frames take the places of the eval loop's native ones (Python/ceval.c). See stacks.h.
 *
 * What differs between releases:
 *
 *   3.9, 3.10  call the eval loop for each frame, and have no qualified names.
 *   3.11       runs Python-to-Python calls in one loop. The outermost frame has is_entry, and the loop a _PyCFrame.
 *   3.12       starts each loop with a shim frame on the native stack instead, and numbers code objects.
 *   3.13       drops the _PyCFrame, and describes itself in _Py_DebugOffsets. Free-threaded objects are longer.
 *   3.14       tags a frame's pointer to its code. Free-threaded, each thread has its own copy of the bytecode.
 *
 * What is unsupported: 32-bit builds, those with Py_TRACE_REFS before 3.13, and a second copy of CPython in one
 * process. A thread that has switched to a subinterpreter shows the frames of only one: the outer before 3.12,
 * and then the inner. */

#include "daemon/resolver/runtimes/python/python.h"

#include "daemon/resolver/process/capture.h"
#include "daemon/resolver/runtimes/python/stacks.h"

/* A program of another name may have CPython linked in. So many samples apart, a stack is searched for the eval loop.
 */
#define SAMPLES_PER_SEARCH 64
/* A gap gets a warning once it has one in so many of its process's samples, and of the trial's. */
#define GAP_IN_PROCESS 10
#define GAP_IN_TRIAL 100

/* Why a sample in the eval loop lacks Python frames, or their names. */
enum gap {
	GAP_EARLY,
	GAP_NO_FRAMES,
	GAP_UNREADABLE,
	GAP_COUNT
};

/* The state for one process that has CPython. */
struct python {
	struct python_interpreter interpreter;
	struct python_locator locator;
	uint64_t samples, gaps[GAP_COUNT]; /* in Python code */
	bool has_warned[GAP_COUNT];
	bool has_warned_of_obstacle;
};

static struct python *python_of(struct process *process)
{
	return *runtime_state(process, &python_runtime);
}

static void send_plan(struct process *process)
{
	struct python_interpreter *interpreter = &python_of(process)->interpreter;
	if (python_interpreter_finish_plan(interpreter, process))
		capture_send_plan(process, &interpreter->plan);
}

static void add_python(struct process *process, const struct python_interpreter *interpreter)
{
	struct python python = { *interpreter };
	*runtime_state(process, &python_runtime) = xcopy(&python, sizeof(python));
	send_plan(process);
}

static void forget(struct process *process)
{
	_cleanup_free_ struct python *python = take_ptr(*runtime_state(process, &python_runtime));
	if (python)
		python_locator_clear(&python->locator);
}

static bool maps_file(struct process *process, const struct mapping *mapping, uint32_t path)
{
	return mapping && mapping->image && streq(mapping->image->path, catalog_text(&process->context->catalog, path));
}

/* The first interpreter stays for as long as it is mapped. It comes again when all mappings are listed afresh. */
static void notice_mapping(struct process *process, const struct mapping *mapping)
{
	const struct python *python = mapping->image ? python_of(process) : NULL;
	if (python && python->interpreter.awaits_glibc)
		send_plan(process);
	if (!mapping->image || !python_interpreter_has_usual_name(mapping->image->path))
		return;
	struct python_interpreter found;
	if (python &&
	    maps_file(process, process_mapping(process, python->interpreter.text_address), python->interpreter.path)) {
		send_plan(process);
	} else if (python_interpreter_find(process, mapping, &found)) {
		forget(process);
		add_python(process, &found);
	}
}

static void inherit(struct process *child, struct process *parent)
{
	const struct python *python = python_of(parent);
	if (python && !python_of(child))
		add_python(child, &python->interpreter);
}

static const struct code *code_at(const struct catalog *catalog, uint32_t location)
{
	return catalog->codes.items[catalog->locations.items[location].code];
}

static uint32_t find_eval_loop_path(const struct unwind *unwind)
{
	const struct catalog *catalog = &unwind->process->context->catalog;
	vec_foreach(location, unwind->locations) {
		const struct code *code = code_at(catalog, *location);
		if (starts_with(catalog_text(catalog, catalog->methods.items[code->method].first), PYTHON_EVAL_LOOP))
			return code->path;
	}
	return 0;
}

static void find_embedded(struct process *process, uint32_t path)
{
	/* If it has none of CPython's variables, it is remembered as one that cannot be read. */
	struct python_interpreter found = { .path = path };
	mapping_tree_foreach(mapping, &process->mappings) {
		if (maps_file(process, mapping, path)) {
			python_interpreter_find(process, mapping, &found);
			break;
		}
	}
	add_python(process, &found);
}

static void warn_of_obstacle(struct python *python, struct resolver_context *context, const char *obstacle)
{
	if (!python->has_warned_of_obstacle)
		catalog_warn(&context->catalog, "python-frames", 0, "Stacks lack their Python frames, because %s",
			     obstacle);
	python->has_warned_of_obstacle = true;
}

/* Accounts for a sample that has got no Python frames, unless it was not running any. */
static void count_miss(struct python *python, const struct unwind *unwind)
{
	struct resolver_context *context = unwind->process->context;
	const char *obstacle = capture_obstacle(unwind->capture_state);
	if (!python->interpreter.layout || find_eval_loop_path(unwind) != python->interpreter.path)
		return;
	python->samples++;
	if (!context->may_read_memory)
		warn_of_obstacle(python, context,
				 "\"read-memory\" is off. An administrator can turn it on in hotasmd.conf.");
	else if (obstacle)
		warn_of_obstacle(python, context, obstacle);
	else if (unwind->capture_state == CAPTURE_NO_PLAN)
		python->gaps[GAP_EARLY]++;
	else if (unwind->captured.left > 0 && !python->interpreter.is_confirmed)
		python->gaps[GAP_UNREADABLE]++;
	else
		python->gaps[GAP_NO_FRAMES]++;
}

static void interleave(struct unwind *unwind, bool is_whole)
{
	struct process *process = unwind->process;
	struct python *python = python_of(process);
	if (!python) {
		uint32_t path =
			process->context->event_samples % SAMPLES_PER_SEARCH == 1 ? find_eval_loop_path(unwind) : 0;
		if (path == 0)
			return;
		find_embedded(process, path);
		python = python_of(process);
	}
	enum python_stack stack = PYTHON_STACK_NONE;
	if (unwind->captured.left > 0 && python_interpreter_confirm(&python->interpreter, process))
		stack = python_stacks_interleave(&python->locator, &python->interpreter, unwind, is_whole);
	if (stack == PYTHON_STACK_NONE) {
		count_miss(python, unwind);
		return;
	}
	python->samples++;
	python->gaps[GAP_UNREADABLE] += stack == PYTHON_STACK_PARTIAL;
	/* Where code objects are being freed, samples that come sooner find more of them. */
	if (stack == PYTHON_STACK_PARTIAL && python->gaps[GAP_UNREADABLE] * GAP_IN_TRIAL > python->samples)
		process->context->has_new_jit_code = true;
}

static void flush(struct process *process)
{
	static const struct {
		const char *code, *text;
	} warnings[GAP_COUNT] = {
		[GAP_EARLY] = { "python-early",
				"lack their Python frames, because they were taken before hotasm had found its "
				"interpreter. That takes a moment for each new program." },
		[GAP_NO_FRAMES] = { "python-no-frames",
				    "lack their Python frames, because none were found where its version of Python "
				    "keeps them. It may be an unusual build, or run subinterpreters." },
		[GAP_UNREADABLE] = { "python-code-freed",
				     "have Python frames that could not be named, because their code objects had been "
				     "freed, or the process had ended, before they could be read." },
	};
	struct python *python = python_of(process);
	for (size_t gap = 0; python && gap < GAP_COUNT; gap++) {
		uint64_t count = python->gaps[gap];
		/* A warning that has been given stays, so its figures are kept up to date. */
		python->has_warned[gap] |= count * GAP_IN_PROCESS > python->samples &&
					   count * GAP_IN_TRIAL >= process->context->event_samples;
		if (python->has_warned[gap])
			catalog_warn(&process->context->catalog, warnings[gap].code, 0,
				     "%" PRIu64 " of the %" PRIu64 " samples in the Python code of pid %" PRIu32 " %s",
				     count, python->samples, process->pid, warnings[gap].text);
	}
}

static void collect(struct process *process, struct marks *marks)
{
	struct python *python = python_of(process);
	if (!python)
		return;
	marks_keep_string(marks, python->interpreter.path);
	python_locator_collect(&python->locator, marks);
}

const struct runtime python_runtime = {
	.interleave = interleave,
	.notice_mapping = notice_mapping,
	.inherit = inherit,
	.flush = flush,
	.forget = forget,
	.collect = collect,
};
