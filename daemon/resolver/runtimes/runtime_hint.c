#include "daemon/resolver/runtimes/runtime_hint.h"

/* By how the name of a mapped file begins. */
static const struct {
	const char *file, *hint;
} hints[] = {
	{ "libjvm.so", "This JVM could not be read from outside. That needs \"read-memory\" on in hotasmd.conf and, "
		       "where kernel.yama.ptrace_scope is not 0, a daemon that runs as root. Or run \"jcmd PID "
		       "Compiler.perfmap\" during the trial." },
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

/* A process's `runtime` counts from the end of the table, so that 0 is none and an earlier row wins. */
void runtime_hint_notice_file(struct process *process, const char *path)
{
	const char *name = base_name(path);
	for (unsigned i = 0; i < ARRAY_SIZE(hints) - process->runtime; i++)
		if (starts_with(name, hints[i].file))
			process->runtime = ARRAY_SIZE(hints) - i;
}

const char *runtime_hint(const struct process *process)
{
	if (process->runtime)
		return hints[ARRAY_SIZE(hints) - process->runtime].hint;
	return "Have the program write a line \"START SIZE NAME\" for each function to /tmp/perf-PID.map.";
}
