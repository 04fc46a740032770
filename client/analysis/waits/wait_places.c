#include "client/analysis/waits/wait_places.h"

#include <fnmatch.h>

/* Both are patterns. A module of "*" is for code that is inlined or linked statically, and needs a name that is
 * reserved for a runtime. */
static const struct {
	const char *module, *name;
} means_of_waiting[] = {
	{ "libc[.-]*", "*" },
	{ "libpthread[.-]*", "*" },
	{ "ld-musl-*", "*" },
	{ "libstdc++.*", "*" },
	{ "libc++.*", "*" },
	{ "\\[kernel]", "*" },
	{ "\\[vdso]", "*" },
	{ "*", "pthread_*" },
	{ "*", "__pthread_*" },
	{ "*", "___pthread_*" },
	{ "*", "__futex_*" },
	{ "*", "__lll_*" },
	{ "*", "__libc_*" },
	{ "*", "__gthread_*" },
	{ "*", "std::*" },
	{ "*", "void std::this_thread::*" },
	{ "libjvm.so", "os::Platform*" },
	{ "libjvm.so", "Platform*" },
	{ "libjvm.so", "PosixSemaphore::*" },
	{ "libjvm.so", "Semaphore::*" },
	{ "libjvm.so", "Monitor::*" },
	{ "libjvm.so", "MonitorLocker::*" },
	{ "libjvm.so", "Mutex::*" },
};

static bool is_means_of_waiting(const struct profile *profile, const struct call_frame *frame)
{
	const char *module = profile_string(profile, profile_code_at(profile, frame->location)->origin);
	const char *name = profile_method(profile, frame->method);
	for (size_t i = 0; i < ARRAY_SIZE(means_of_waiting); i++)
		if (fnmatch(means_of_waiting[i].module, module, 0) == 0 &&
		    fnmatch(means_of_waiting[i].name, name, 0) == 0)
			return true;
	return false;
}

struct wait_place wait_place_of(const struct call_tree *tree, uint32_t node)
{
	struct java_wait java;
	if (java_wait_find(tree->profile, node, &java))
		return (struct wait_place){ java.method, java.file, java.line, java.has_callee, java.callee };

	_cleanup_vec_ call_frame_vec path = { 0 };
	call_tree_path(tree, node, &path);
	size_t depth = 0;
	while (depth < path.count && is_means_of_waiting(tree->profile, &path.items[depth]))
		depth++;
	if (depth == path.count)
		depth = 0;
	const struct call_frame *frame = &path.items[depth];
	return (struct wait_place){ frame->method, frame->file, frame->line, depth > 0, depth ? frame[-1].method : 0 };
}
