#include "daemon/resolver/runtimes/runtime.h"

uint32_t runtimes_unmapped(struct catalog *catalog)
{
	return catalog_placeholder(
		catalog, UNKNOWN_NAME, UNKNOWN_NAME,
		catalog_caveat(catalog, "unknown-mapping",
			       "were at addresses where hotasm could not be sure what was mapped: the "
			       "process changed or ended before its mappings could be read."));
}

/* The wall event counts a thread even if it could not learn where the thread is, and gives 0 for its address. */
static uint32_t without_address(struct catalog *catalog)
{
	return catalog_placeholder(
		catalog, UNKNOWN_NAME, UNKNOWN_NAME,
		catalog_caveat(catalog, "no-registers",
			       "are of threads whose registers could not be read: they ran only in the kernel, ended, "
			       "or are shielded by Yama."));
}

uint32_t runtimes_locate(struct process *process, uint64_t address, uint64_t time_ns, bool is_caller)
{
	if (address == 0 && !is_caller)
		return without_address(&process->context->catalog);
	struct lookup lookup = { process, process_mapping(process, address), address, time_ns, is_caller };
	if (!lookup.mapping)
		return runtimes_unmapped(&process->context->catalog);
	runtimes_foreach(runtime, process->context) {
		uint32_t location = runtime->locate ? runtime->locate(&lookup) : NO_LOCATION;
		if (location != NO_LOCATION)
			return location;
	}
	return runtimes_unmapped(&process->context->catalog);
}

char *runtimes_name(struct process *process, uint64_t address, uint64_t time_ns)
{
	struct lookup lookup = { process, process_mapping(process, address), address, time_ns, true };
	if (!lookup.mapping)
		return NULL;
	runtimes_foreach(runtime, process->context) {
		char *name = runtime->name ? runtime->name(&lookup) : NULL;
		if (name)
			return name;
	}
	return NULL;
}

void runtimes_notice_mapping(struct process *process, const struct mapping *mapping)
{
	runtimes_foreach(runtime, process->context)
		if (runtime->notice_mapping)
			runtime->notice_mapping(process, mapping);
}

void runtimes_inherit(struct process *child, struct process *parent)
{
	runtimes_foreach(runtime, child->context)
		if (runtime->inherit)
			runtime->inherit(child, parent);
}

void runtimes_flush(struct process *process)
{
	runtimes_foreach(runtime, process->context)
		if (runtime->flush)
			runtime->flush(process);
}

void runtimes_forget(struct process *process)
{
	runtimes_flush(process);
	runtimes_foreach(runtime, process->context)
		if (runtime->forget)
			runtime->forget(process);
	process_forget_steps(process);
}

void runtimes_collect(struct process *process, struct marks *marks)
{
	runtimes_foreach(runtime, process->context)
		if (runtime->collect)
			runtime->collect(process, marks);
}

bool runtimes_work(struct resolver_context *context)
{
	runtimes_foreach(runtime, context)
		if (runtime->work && runtime->work(context))
			return true;
	return false;
}

void runtimes_prepare_snapshot(struct process *process)
{
	runtimes_foreach(runtime, process->context)
		if (runtime->prepare_snapshot)
			runtime->prepare_snapshot(process);
}

void runtimes_watch_threads(struct process *process, thread_vec *threads, enum watch_moment moment, uint64_t begin_ns)
{
	runtimes_foreach(runtime, process->context)
		if (runtime->watch_threads)
			runtime->watch_threads(process, threads, moment, begin_ns);
}

uint32_t runtimes_follow_thread(struct process *process, const struct thread_sample *sample)
{
	runtimes_foreach(runtime, process->context) {
		uint32_t state = runtime->follow_thread ? runtime->follow_thread(process, sample) : 0;
		if (state)
			return state;
	}
	return 0;
}

char *name_with_offset(char *name, uint64_t offset)
{
	_cleanup_free_ char *bare = name;
	return offset ? xasprintf("%s+0x%" PRIx64, bare, offset) : take_ptr(bare);
}
