#include "daemon/resolver/runtimes/jit/compilers.h"

#include "daemon/resolver/runtimes/program_traits.h"
#include "daemon/resolver/runtimes/runtime.h"

/* A row applies to a process that maps one of its files. Of the rows with one name, the first that applies is used. */
struct compiler {
	const char *name;
	const char *files[2]; /* how their names start */
	const char *constant; /* if set, the file must hold this text; see program_has_file() */
	const char *enabler;  /* if set, the process must have been started with this */
	const char *option;   /* how the switch starts that makes it list its code; NULL if there is none */
	const char *sentence;
};

/* clang-format off */
static const struct compiler compilers[] = {
	{ "Node", { "node", "libnode" }, "--perf-basic-prof", NULL, "--perf-",
	  "Start Node with --perf-basic-prof, or with --perf-prof for source lines too." },
	{ "Deno", { "deno" }, "perf_basic_prof", NULL, "--perf-",
	  "Start Deno with --v8-flags=--perf-basic-prof." },
	{ ".NET", { "libcoreclr" }, NULL, NULL, "DOTNET_PerfMapEnabled=1",
	  "Start .NET with DOTNET_PerfMapEnabled=1." },
	{ "Erlang", { "beam" }, "JPperf", NULL, "-JPperf",
	  "Start Erlang with +JPperf true." },
	{ "Ruby", { "ruby", "libruby" }, "zjit-perf", "--zjit", "--zjit-perf",
	  "To have ZJIT name its code, start Ruby with --zjit-perf." },
	{ "Ruby", { "ruby", "libruby" }, "yjit-perf", NULL, "--yjit-perf",
	  "To have YJIT name its code, start Ruby with --yjit-perf." },
	{ "Ruby", { "ruby", "libruby" }, "yjit", NULL, NULL,
	  "This version of Ruby cannot name the code of YJIT; 3.3 and later can. Without --yjit, the interpreter runs "
	  "instead." },
	{ "PHP", { "php", "opcache" }, "opcache.jit_debug", NULL, "opcache.jit_debug=0x10",
	  "To have PHP's JIT name its code, set opcache.jit_debug=0x10." },
	{ "LuaJIT", { "luajit", "libluajit" }, NULL, NULL, NULL,
	  "The process has loaded LuaJIT, which has no switch that names its code." },
	{ "Mono", { "mono" }, "--jitmap", NULL, "--jitmap",
	  "Start Mono with --jitmap." },
	{ "Dart", { "dart" }, "generate_perf_events_symbols", NULL, "--generate-perf-",
	  "Start Dart with --generate-perf-events-symbols." },
	{ "Julia", { "libjulia" }, "ENABLE_JITPROFILING", NULL, "ENABLE_JITPROFILING=1",
	  "Start Julia with ENABLE_JITPROFILING=1." },
	{ "wasmtime", { "_libwasmtime" }, "perfmap", NULL, "--profile=",
	  "To have wasmtime name its code, make its Engine from a Config with profiler = \"perfmap\"." },
	{ "wasmtime", { "libwasmtime" }, "perfmap", NULL, "--profile=",
	  "To have wasmtime name its code, give WASMTIME_PROFILING_STRATEGY_PERFMAP to wasmtime_config_profiler_set()." },
	{ "wasmtime", { "wasmtime" }, "perfmap", NULL, "--profile=",
	  "The process is wasmtime, which does not name its code by default." },
	{ "QEMU", { "qemu-" }, "perfmap", NULL, "-perfmap",
	  "Start QEMU with -perfmap. It buffers the map, so let it exit normally before the trial stops." },
	{ "PostgreSQL", { "llvmjit.so" }, NULL, NULL, "jit_profiling_support=on",
	  "Start PostgreSQL with jit_profiling_support=on." },
	{ "Numba", { "libllvmlite" }, NULL, NULL, NULL,
	  "The process has loaded llvmlite, the compiler of Numba, which does not name its code." },
	{ "CPython", { "python", "libpython" }, "PYTHON_JIT", "PYTHON_JIT=1", NULL,
	  "CPython's JIT is on, and no switch names its code. With PYTHON_JIT=0, the interpreter runs instead." },
};
/* clang-format on */

static bool applies(const struct compiler *compiler, const struct process *process, const byte_vec *start)
{
	if (compiler->enabler && !program_start_has(start, compiler->enabler))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(compiler->files) && compiler->files[i]; i++)
		if (program_has_file(process, compiler->files[i], compiler->constant))
			return true;
	return false;
}

static void add_sentence(char **text, const char *sentence)
{
	_cleanup_free_ char *before = *text;
	*text = xasprintf("%s %s", before, sentence);
}

static void describe(const struct compiler *compiler, const byte_vec *start, bool is_listing, char **text)
{
	if (compiler->option && is_listing)
		return;
	_cleanup_free_ char *already = xasprintf("%s was started with its switch for that already.", compiler->name);
	add_sentence(text,
		     compiler->option && program_start_has(start, compiler->option) ? already : compiler->sentence);
}

char *compilers_advise(struct process *process, bool is_listing)
{
	char *text = xstrdup("");
	runtimes_foreach(runtime, process->context) {
		const char *sentence = runtime->advise ? runtime->advise(process) : NULL;
		if (sentence)
			add_sentence(&text, sentence);
	}

	_cleanup_vec_ byte_vec start = { 0 };
	program_read_start(process, &start);
	const char *found = "";
	for (size_t i = 0; i < ARRAY_SIZE(compilers); i++) {
		if (streq(compilers[i].name, found) || !applies(&compilers[i], process, &start))
			continue;
		found = compilers[i].name;
		describe(&compilers[i], &start, is_listing, &text);
	}
	if (!text[0] && !found[0])
		add_sentence(&text,
			     "hotasm knows no switch for it. The program that makes the code can name it, with a "
			     "line \"START SIZE NAME\" for each function in /tmp/perf-PID.map.");
	return text;
}
