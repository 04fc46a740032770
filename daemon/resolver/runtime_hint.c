#include "daemon/resolver/runtime_hint.h"

/* By how the name of a mapped file begins. */
static const struct {
	const char *file, *hint;
} hints[] = {
	{ "libjvm.so", "This JVM could not be read from outside, which needs \"read-memory\" on in hotasmd.conf. Run "
		       "\"jcmd PID Compiler.perfmap\" during the trial." },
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

const char *runtime_hint(const struct process *process)
{
	for (size_t i = 0; i < ARRAY_SIZE(hints); i++)
		vec_foreach(mapping, &process->mappings)
			if (starts_with(base_name(catalog_text(&process->workspace->catalog, mapping->path)),
					hints[i].file))
				return hints[i].hint;
	return "Have the program write a line \"START SIZE NAME\" for each function to /tmp/perf-PID.map.";
}
