#include "daemon/resolver/runtimes/runtime_hint.h"

#include "daemon/resolver/runtimes/runtime.h"

/* Programs that have no runtime of their own here, but can write a perf map or a jitdump. */
static const struct runtime_hint hints[] = {
	{ "node", "Start Node with --perf-basic-prof, or with --perf-prof for source lines too." },
	{ "libnode", "Start Node with --perf-basic-prof, or with --perf-prof for source lines too." },
	{ "deno", "Start Deno with --v8-flags=--perf-basic-prof." },
	{ "chrom", "Start the browser with --js-flags=--perf-basic-prof." },
	{ "libcoreclr", "Set DOTNET_PerfMapEnabled=1." },
	{ "beam", "Start Erlang with +JPperf true." },
	{ "ruby", "Start Ruby with --yjit-perf." },
	{ "libruby", "Start Ruby with --yjit-perf." },
	{ "php", "Set opcache.jit_debug=0x10." },
	{ "luajit", "Build LuaJIT with LUAJIT_USE_PERFTOOLS." },
	{ "libluajit", "Build LuaJIT with LUAJIT_USE_PERFTOOLS." },
	{ "mono", "Start Mono with --jitmap." },
	{ "dart", "Start Dart with --generate-perf-events-symbols." },
	{ "libjulia", "Set ENABLE_JITPROFILING=1." },
	{ "wasmtime", "Start wasmtime with --profile=perfmap." },
	{ "qemu-", "Start QEMU with -perfmap." },
	{ "postgres", "Set jit_profiling_support=on." },
	{ "python", "Start Python 3.12 or later with -X perf." },
	{ "libpython", "Start Python 3.12 or later with -X perf." },
};

/* Returns true if the search is over: the hint matches the file, or the process has this hint already. */
static bool try_hint(struct process *process, const struct runtime_hint *hint, const char *name)
{
	if (starts_with(name, hint->file))
		process->hint = hint;
	return process->hint == hint;
}

/* Of the hints that match some file of a process, the first in this order wins, whichever file was mapped first. */
void runtime_hint_notice_file(struct process *process, const char *path)
{
	const char *name = base_name(path);
	runtimes_foreach(runtime, process->context)
		if (runtime->hint && try_hint(process, runtime->hint, name))
			return;
	for (size_t i = 0; i < ARRAY_SIZE(hints); i++)
		if (try_hint(process, &hints[i], name))
			return;
}

const char *runtime_hint(const struct process *process)
{
	if (process->hint)
		return process->hint->advice;
	return "Have the program write a line \"START SIZE NAME\" for each function to /tmp/perf-PID.map.";
}
