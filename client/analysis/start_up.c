#include "client/analysis/start_up.h"

#include <fnmatch.h>

/* More than any runtime has. It bounds the search through a stripped library, where any frame might be one. */
#define MAX_START_UP_FRAMES 24

/* Both are patterns. A module of "*" needs a name that is reserved for the runtime. */
static const struct {
	const char *module, *name;
} known_frames[] = {
	{ "*", "__libc_start_main*" },
	{ "*", "__libc_start_call_main" },
	{ "*", "__clone" },
	{ "*", "__clone3" },
	{ "*", "runtime.goexit" },
	{ "*", "runtime.goexit.abi0" },
	{ "*", "runtime.main" },
	{ "*", "java.lang.Thread::run" },
	{ "*", "java.lang.Thread::runWith" },
	{ "libc[.-]*", "*clone*" },
	{ "libc[.-]*", "start_thread" },
	{ "libc[.-]*", "libc[.-]*+0x*" },
	{ "libpthread[.-]*", "start_thread" },
	{ "libpthread[.-]*", "libpthread[.-]*+0x*" },
	{ "ld-musl-*", "start" },
	{ "ld-musl-*", "libc_start_main_stage2" },
	{ "libstdc++.*", "execute_native_thread_routine" },
	{ "libjli.so", "*" },
	{ "libjvm.so", "thread_native_entry*" },
	{ "libjvm.so", "java_start*" },
	{ "libjvm.so", "Thread::call_run*" },
	{ "libjvm.so", "JavaThread::run*" },
	{ "libjvm.so", "JavaThread::thread_main_inner*" },
	{ "libjvm.so", "thread_entry*" },
	{ "libjvm.so", "jni_CallStaticVoidMethod*" },
	{ "libjvm.so", "jni_invoke_static*" },
	{ "libjvm.so", "JavaCalls::call*" },
	{ "runtime stub", "call_stub" },
};

static const struct profile_code *code_of(const struct call_tree *tree, uint32_t node)
{
	return profile_code_at(tree->profile, tree->nodes[node].location);
}

static bool is_named(const struct call_tree *tree, uint32_t node, const char *module, const char *name)
{
	const struct profile_code *code = code_of(tree, node);
	return fnmatch(module, profile_string(tree->profile, code->origin), 0) == 0 &&
	       fnmatch(name, profile_method(tree->profile, code->method), 0) == 0;
}

/* A program's entry point is in its own file, where it may have no name. It is known by what it calls. */
static bool calls_libc_start(const struct call_tree *tree, uint32_t node)
{
	uint32_t callee = tree->nodes[node].first_child;
	bool is_only_callee = callee && tree->nodes[callee].next_sibling == 0;
	return tree->nodes[node].parent == 0 && is_only_callee && is_named(tree, callee, "*", "__libc_start_main*") &&
	       !is_named(tree, node, "*", "\\[*");
}

static bool is_known(const struct call_tree *tree, uint32_t node)
{
	/* A JIT can inline the user's code in Thread::run. */
	uint32_t frame = profile_location(tree->profile, tree->nodes[node].location).frame;
	if (!code_of(tree, node)->path && profile_frame(tree->profile, frame).parent)
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(known_frames); i++)
		if (is_named(tree, node, known_frames[i].module, known_frames[i].name))
			return true;
	return calls_libc_start(tree, node);
}

/* A stripped libjvm.so has no names to tell its start-up from the work of its own threads. A nameless frame there is a
 * start-up frame only if a known one follows it. */
bool *start_up_find(const struct call_tree *tree)
{
	size_t count = MAX(tree->profile->stack_count, 1);
	bool *is_start_up = xcalloc(count, sizeof(*is_start_up));
	_cleanup_free_ uint8_t *depths = xcalloc(count, sizeof(*depths)); /* 0 unless a node may be one */
	for (uint32_t id = 1; id < count; id++) {
		const struct call_node *node = &tree->nodes[id];
		uint8_t depth = depths[node->parent];
		if (node->first_child == 0 || (node->parent && depth == 0) || depth == MAX_START_UP_FRAMES)
			continue;
		bool is_certain = is_known(tree, id);
		if (is_certain || is_named(tree, id, "libjvm.so", "libjvm.so+0x*"))
			depths[id] = depth + 1;
		for (uint32_t up = id; is_certain && up && !is_start_up[up]; up = tree->nodes[up].parent)
			is_start_up[up] = true;
	}
	return is_start_up;
}
