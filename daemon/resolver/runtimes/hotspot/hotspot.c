/* The runtime for HotSpot, the JVM of OpenJDK. It names, copies and unwinds the code in the JVM's code cache by reading
 * the JVM's memory from outside, with no agent, flag or safepoint. The JVM's own C++ code is the native runtime's.
 *
 * How it works, and the files under src/hotspot/share/ of the JDK that each step follows:
 *
 * 1. libjvm.so exports vmStructs, tables of the offsets and sizes of its structures (runtime/vmStructs.cpp). They are
 *    read once for each process, so few offsets are built in. See vm_structs.h, layout.h and vm.h.
 * 2. The segment map of a CodeHeap leads from a pc to the CodeBlob around it (memory/heap.cpp, code/codeBlob.hpp). See
 *    segment_map.h and blob.h.
 * 3. If the blob is an nmethod, which is a compiled Java method (code/nmethod.hpp), its PcDescs lead from the pc to a
 *    chain of ScopeDescs: one Method and bytecode index (bci) for each inlined method (code/scopeDesc.cpp). See
 *    scopes.h. A Method's ConstMethod gives its name and lines (oops/constMethod.hpp). See metadata/,
 *    which also tells for how long they hold.
 * 4. Other code is named after the interpreter codelet or the stub that holds the pc, or else its blob. See stubs.h.
 * 5. A compiled frame is unwound by its blob's fixed frame size, and an interpreted one by its frame pointer, beside
 *    which it keeps its Method and its current bytecode. A stub, or a frame between safepoints, is unwound by following
 *    its instructions. See stacks/frames.h and stacks/frame_rules.h.
 * 6. A hot nmethod is explained: its instructions get their bytecodes, constants, side exits and allocations, and its
 *    method its recompilations and traps. promotion.h decides which nmethods, and when. See explain/explain.h.
 * 7. The list of JavaThreads leads to each thread's name and state, the lock that it waits for, and the bytes that it
 *    has allocated. See threads/, and objects.h for how Java objects are read under each collector.
 *
 * The JVM keeps running meanwhile, and may free code between a sample and its lookup. code_cache.h decides whether a
 * blob is still the one that was sampled; if that cannot be proved, the sample is [unknown]. locator.h puts the
 * results into the profile.
 *
 * What differs between releases (8, 11, 17, 21 and 25 are tested):
 *
 *   JDK 8    has one CodeHeap, where later releases have a list of them, and one slot fewer in an interpreted frame.
 *   11 to 21 keep pointers to the parts of a blob, where 8 and 25 keep mostly offsets.
 *   16       makes JavaThread::_threadObj an OopHandle.
 *   19       changes the bits of a relocInfo, as 21 does again.
 *   20       replaces the sweeper: the GC frees nmethods, so the GC epoch takes the place of the sweep count. Its
 *            UNSIGNED5 numbers no longer use zero bytes.
 *   21       describes a class's fields by a stream of such numbers, and has threadStatus in Thread.FieldHolder. It
 *            moves call sites from ConstantPoolCacheEntries to an array of their own, as 22 does fields and methods.
 *   23       moves PcDescs and ScopeDescs out of the code cache, into the nmethod's immutable data.
 *   25       has the nmethod's Method pointers and relocations outside too, in its mutable data.
 *
 * What is unsupported:
 *
 * - Other JVMs, such as OpenJ9, 32-bit JVMs, and a HotSpot whose vmStructs lack a required field. Their code is left to
 *   the JIT runtime, which needs a perf map.
 * - Exact lines between safepoints, in an nmethod that was compiled without -XX:+DebugNonSafepoints. Its PcDescs exist
 *   only at calls and safepoints, so the lines and inlined methods of a sampled frame are marked as approximate, and a
 *   leaf call has none.
 * - The frames that a virtual thread has left on the Java heap, which are shown as a gap. See stacks/continuations.h.
 * - Under JDK 11's ZGC, objects over 256 KiB that have been moved.
 * - In a stripped libjvm.so, the names of stub routines, the sweep count and the GC epoch, which only .symtab gives.
 *   Such a JVM also takes more reads. */

#include "daemon/resolver/runtimes/hotspot/hotspot.h"

#include "daemon/resolver/runtimes/hotspot/explain/bytecodes.h"
#include "daemon/resolver/runtimes/hotspot/explain/history.h"
#include "daemon/resolver/runtimes/hotspot/stacks/frames.h"
#include "daemon/resolver/runtimes/hotspot/threads/allocated_bytes.h"
#include "daemon/resolver/runtimes/hotspot/threads/monitors.h"
#include "daemon/resolver/runtimes/hotspot/threads/thread_follower.h"
#include "daemon/resolver/runtimes/hotspot/threads/virtual_threads.h"
#include "daemon/resolver/runtimes/program_traits.h"

/* The state for one process. */
struct hotspot {
	struct vm *vm; /* NULL if the process has no JVM that can be read; the other members are then unused */
	struct code_cache cache;
	struct locator locator;
	struct thread_follower follower;
};

static struct hotspot *attach(struct process *process)
{
	struct hotspot *hotspot = xcalloc(1, sizeof(*hotspot));
	const char *lacking;
	hotspot->vm = vm_attach(process, &lacking);
	if (lacking)
		catalog_warn(&process->context->catalog, "unknown-jvm", 0,
			     "hotasm cannot read this JVM from outside: it does not describe %.*s. Only a perf map can "
			     "name its code.",
			     (int)strcspn(lacking, " "), lacking);
	code_cache_init(&hotspot->cache, hotspot->vm);
	hotspot->locator.cache = hotspot->locator.promotion.cache = &hotspot->cache;
	hotspot->follower.vm = hotspot->vm;
	return hotspot;
}

/* The state of a process that has a readable JVM, or NULL. A failure to attach is remembered, so it is paid once. */
static struct hotspot *hotspot_of(struct process *process)
{
	void **state = runtime_state(process, &hotspot_runtime);
	if (!*state)
		*state = attach(process);
	struct hotspot *hotspot = *state;
	return hotspot->vm ? hotspot : NULL;
}

/* The locator of a process's JVM if the address lies in its code cache, which is anonymous memory; otherwise NULL. */
static struct locator *locator_for(struct process *process, const struct mapping *mapping, uint64_t address)
{
	if (mapping->path)
		return NULL;
	struct hotspot *hotspot = hotspot_of(process);
	if (!hotspot || !vm_heap_of(hotspot->vm, address))
		return NULL;
	return &hotspot->locator;
}

static uint32_t locate(const struct lookup *lookup)
{
	struct locator *locator = locator_for(lookup->process, lookup->mapping, lookup->address);
	return locator ? locator_locate(locator, lookup) : NO_LOCATION;
}

static char *name(const struct lookup *lookup)
{
	struct locator *locator = locator_for(lookup->process, lookup->mapping, lookup->address);
	return locator ? locator_name(locator, lookup) : NULL;
}

static enum unwind_step unwind_frame(struct unwind *unwind, const struct mapping *mapping)
{
	struct locator *locator = locator_for(unwind->process, mapping, unwind->registers.values[REGISTER_PC]);
	return locator ? frames_unwind(locator, unwind) : UNWIND_NOT_MINE;
}

static enum unwind_step repeat_step(struct unwind *unwind, struct cached_step *step)
{
	struct hotspot *hotspot = unwind->process->runtime_states[step->runtime];
	return frames_repeat_step(&hotspot->locator, unwind, step);
}

static void flush(struct process *process)
{
	struct hotspot *hotspot = *runtime_state(process, &hotspot_runtime);
	if (!hotspot || !hotspot->vm)
		return;
	promotion_flush(&hotspot->locator.promotion);
	history_flush(&hotspot->cache.methods);
}

static void forget(struct process *process)
{
	_cleanup_free_ struct hotspot *hotspot = take_ptr(*runtime_state(process, &hotspot_runtime));
	if (!hotspot)
		return;
	thread_follower_clear(&hotspot->follower);
	locator_clear(&hotspot->locator);
	code_cache_clear(&hotspot->cache);
	vm_free(hotspot->vm);
}

static void collect(struct process *process, struct marks *marks)
{
	struct hotspot *hotspot = *runtime_state(process, &hotspot_runtime);
	if (!hotspot || !hotspot->vm)
		return;
	locator_collect(&hotspot->locator, marks);
	code_cache_collect(&hotspot->cache, marks);
	promotion_collect(&hotspot->locator.promotion, marks);
	history_collect(hotspot->vm, marks);
	bytecodes_collect(hotspot->vm, marks);
	virtual_threads_forget_labels(hotspot->vm);
}

/* A process can run other JIT code before it loads a JVM, so mapping libjvm.so cancels an earlier failure to attach. */
static void notice_mapping(struct process *process, const struct mapping *mapping)
{
	const struct hotspot *hotspot = *runtime_state(process, &hotspot_runtime);
	if (hotspot && !hotspot->vm && mapping->image && streq(base_name(mapping->image->path), "libjvm.so"))
		forget(process);
}

/* Reads ahead what the stacks of every JVM need: the lists of stubs, and the symbols of libjvm.so. */
static void prepare_snapshot(struct process *process)
{
	struct hotspot *hotspot = hotspot_of(process);
	if (!hotspot)
		return;
	/* Decompressing libc's separate debug file for its line numbers would take longer than the rest of the
	 * snapshot. */
	process->skips_debug_files = true;
	hotspot->locator.promotion.is_snapshot = true;
	stubs_load(&hotspot->cache.stubs);
	mapping_tree_foreach(mapping, &process->mappings) {
		if (!mapping->image || !ends_with(mapping->image->path, "/libjvm.so"))
			continue;
		mapping->image->keeps_pages = true;
		if (image_file(mapping->image))
			image_symbols(mapping->image);
	}
}

/* As hotspot_of(), for a caller that has no address in the code cache to show that the JVM has read its flags. It has
 * by the time that it maps its code cache. */
static struct hotspot *started_hotspot_of(struct process *process)
{
	return process->has_jit_memory && process->memory_fd >= 0 ? hotspot_of(process) : NULL;
}

/* Reads the names of all threads, and for a snapshot their states and locks too. */
static void describe_threads(struct hotspot *hotspot, thread_vec *threads, bool is_snapshot)
{
	_cleanup_vec_ java_thread_vec java = { 0 };
	java_threads_list(hotspot->vm, &java);
	thread_follower_describe(&hotspot->follower, &java, threads, is_snapshot);
	if (is_snapshot)
		monitors_describe_threads(hotspot->vm, &java, threads);
}

static void forget_ended_threads(struct hotspot *hotspot, const thread_vec *threads)
{
	_cleanup_(map_clear) struct map listed_tids = { 0 };
	vec_foreach(thread, threads)
		if (thread->process == hotspot->vm->process->number)
			map_put(&listed_tids, thread->inner_tid, 0, true);
	thread_follower_forget_ended(&hotspot->follower, &listed_tids);
	allocated_bytes_forget_ended(hotspot->vm, &listed_tids);
}

static void watch_threads(struct process *process, thread_vec *threads, enum watch_moment moment, uint64_t begin_ns)
{
	if ((moment == WATCH_END || moment == WATCH_COLLECTED) && !*runtime_state(process, &hotspot_runtime))
		return;
	struct hotspot *hotspot = started_hotspot_of(process);
	if (!hotspot)
		return;
	switch (moment) {
	case WATCH_BEGIN:
		allocated_bytes_begin(hotspot->vm, begin_ns);
		hotspot->follower.is_older_than_trial = true;
		break;
	case WATCH_PAUSE:
		allocated_bytes_pause(hotspot->vm);
		break;
	case WATCH_RESUME:
		allocated_bytes_resume(hotspot->vm, begin_ns);
		break;
	case WATCH_CHECKPOINT:
		allocated_bytes_report(hotspot->vm, threads, begin_ns);
		describe_threads(hotspot, threads, false);
		break;
	case WATCH_END:
		allocated_bytes_report(hotspot->vm, threads, begin_ns);
		break;
	case WATCH_COLLECTED:
		forget_ended_threads(hotspot, threads);
		break;
	case WATCH_SNAPSHOT:
		hotspot->follower.is_older_than_trial = true;
		describe_threads(hotspot, threads, true);
		break;
	}
}

static uint32_t follow_thread(struct process *process, const struct thread_sample *sample)
{
	struct hotspot *hotspot = started_hotspot_of(process);
	if (!hotspot)
		return 0;
	hotspot->locator.promotion.running_samples += !sample->has_state || sample->state == STATE_RUNNING;
	if (sample->locations)
		allocated_bytes_follow(hotspot->vm, sample->thread->inner_tid);
	return thread_follower_sample(&hotspot->follower, sample);
}

static const char *advise(struct process *process)
{
	if (!program_has_file(process, "libjvm.so", NULL) || hotspot_of(process))
		return NULL;
	if (program_has_file(process, "libjvm.so", "Compiler.perfmap"))
		return process->context->may_read_memory ? "This JVM could not be read from outside. Run \"jcmd PID "
							   "Compiler.perfmap\" during the trial."
							 : "This JVM is not read from outside, because \"read-memory\" "
							   "is off. An administrator can turn it on in hotasmd.conf. "
							   "Or run \"jcmd PID Compiler.perfmap\" during the trial.";
	if (!process->context->may_read_memory)
		return "This JVM is not read from outside, because \"read-memory\" is off. An administrator can turn "
		       "it on in hotasmd.conf.";
	if (process->memory_fd < 0)
		return "The JVM's memory could not be opened: it ended too soon, or kernel.yama.ptrace_scope forbids "
		       "it. "
		       "At 1 or 2, that setting does not bind a daemon that runs as root.";
	return "This JVM could not be read from outside, and has no command that writes a perf map.";
}

const struct runtime hotspot_runtime = {
	.locate = locate,
	.name = name,
	.unwind = unwind_frame,
	.repeat_step = repeat_step,
	.notice_mapping = notice_mapping,
	.flush = flush,
	.forget = forget,
	.collect = collect,
	.prepare_snapshot = prepare_snapshot,
	.watch_threads = watch_threads,
	.follow_thread = follow_thread,
	.advise = advise,
};
