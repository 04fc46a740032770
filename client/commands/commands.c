#include "client/commands/commands.h"

#include "client/commands/complete.h"
#include "client/commands/output.h"
#include "common/suggest.h"

#define ANY_NUMBER SIZE_MAX
#define TEXT_OR_JSON (1U << FORMAT_TEXT | 1U << FORMAT_JSON)
#define REPORT_FORMATS \
	(TEXT_OR_JSON | 1U << FORMAT_COLLAPSED | 1U << FORMAT_HTML | 1U << FORMAT_PPROF | 1U << FORMAT_TRACE)
#define VIEW (OPTIONS_FORMAT | OPTIONS_VIEW | OPTIONS_NAMES | OPTIONS_SECTIONS | OPTIONS_SAVE)
#define DIFF (OPTIONS_DIFF | OPTIONS_GATE | OPTIONS_FORMAT | OPTIONS_VIEW | OPTIONS_NAMES)
#define DIFF_FORMATS (TEXT_OR_JSON | 1U << FORMAT_HTML | 1U << FORMAT_MARKDOWN)

struct command {
	const char *name;
	int (*run)(struct options *options);
	unsigned groups;  /* the OPTIONS_* groups of flags that it takes */
	unsigned formats; /* a bit for each FORMAT_* that it can print */
	size_t least_arguments, most_arguments;
	const char *usage, *purpose, *examples;
};

static const struct command commands[] = {
	{ "start", command_start,
	  OPTIONS_PID | OPTIONS_SYSTEM_WIDE | OPTIONS_TID | OPTIONS_START | OPTIONS_RECORD | OPTIONS_KEEP |
		  OPTIONS_PAUSED | OPTIONS_REPORT | VIEW,
	  REPORT_FORMATS, 0, 0, "--pid PID... [FLAGS]",
	  "Start a trial and print its id; with --report or -o, wait for its end",
	  "  hotasmctl start --pid 4242\n"
	  "  hotasmctl start --pid java --duration 5s --report\n"
	  "  sudo hotasmctl start --all --duration 10s --report\n"
	  "  hotasmctl start --pid java --keep 5m --name recorder\n" },
	{ "stop", command_stop, OPTIONS_REPORT | VIEW, REPORT_FORMATS, 0, 1, "[TRIAL] [--report] [-o FILE] [FLAGS]",
	  "End a trial; it can be repeated",
	  "  hotasmctl stop --report\n"
	  "  hotasmctl stop 7 -o before.hotasm\n" },
	{ "run", command_run,
	  OPTIONS_RECORD | OPTIONS_KEEP | OPTIONS_PAUSED | OPTIONS_REPORT | VIEW | OPTIONS_COMMAND_LINE, REPORT_FORMATS,
	  1, ANY_NUMBER, "[FLAGS] -- COMMAND...", "Profile a command and all that it starts, and exit with its status",
	  "  hotasmctl run -- make -j8\n"
	  "  hotasmctl run --event cycles,branch-misses -o build.hotasm -- ./benchmark --quick\n" },
	{ "mark", command_mark, 0, 0, 1, 2, "NAME [TRIAL]", "Begin a phase, which --phase NAME then shows alone",
	  "  hotasmctl mark queries\n"
	  "  hotasmctl run -- sh -c 'hotasmctl mark build; make; hotasmctl mark test; make check'\n" },
	{ "pause", command_pause, 0, 0, 0, 1, "[TRIAL]",
	  "Switch sampling off; the time until \"resume\" counts nowhere",
	  "  hotasmctl pause; ./load-data; hotasmctl resume\n" },
	{ "resume", command_resume, 0, 0, 0, 1, "[TRIAL]", "Switch sampling on again",
	  "  hotasmctl start --pid java --paused; ./warm-up; hotasmctl resume\n" },
	{ "report", command_report, VIEW, REPORT_FORMATS, 0, 1, "[TRIAL or FILE] [FLAGS]",
	  "Show a trial, running or ended, or a saved profile",
	  "  hotasmctl report --method parse --syntax intel\n"
	  "  hotasmctl report before.hotasm --from 2s --format json\n"
	  "  hotasmctl report stripped.hotasm --symbols app.debug -o named.hotasm\n" },
	{ "list", command_list, OPTIONS_LIST | OPTIONS_FORMAT, TEXT_OR_JSON, 0, 0, "[FLAGS]", "List your trials",
	  "  hotasmctl list\n" },
	{ "status", command_status, OPTIONS_FORMAT, TEXT_OR_JSON, 0, 1, "[TRIAL] [FLAGS]", "Show how a trial is doing",
	  "  hotasmctl status --format json\n" },
	{ "rm", command_rm, 0, 0, 1, ANY_NUMBER, "TRIAL...", "Remove trials and their profiles, stopping them first",
	  "  hotasmctl rm 7 baseline\n" },
	{ "threads", command_threads, OPTIONS_PID | OPTIONS_TID | OPTIONS_FORMAT | OPTIONS_NAMES, TEXT_OR_JSON, 0, 0,
	  "--pid PID [FLAGS]", "Show each thread's state, CPU time and stack, now, without stopping any",
	  "  hotasmctl threads --pid java\n"
	  "  hotasmctl threads --pid 4242 --tid 4250 --format json\n" },
	{ "top", command_top, OPTIONS_PID | OPTIONS_SYSTEM_WIDE | OPTIONS_TID | OPTIONS_RECORD | OPTIONS_NAMES, 0, 0, 0,
	  "--pid PID [FLAGS]", "Show the hottest methods of the last seconds, live", "  hotasmctl top --pid java\n" },
	{ "push", command_push, OPTIONS_PUSH | OPTIONS_PID | OPTIONS_SYSTEM_WIDE | OPTIONS_TID | OPTIONS_RECORD, 0, 0,
	  0, "--to URL --pid PID [FLAGS]", "Keep sampling cpu-clock at 19 Hz with stacks, and send it to a store",
	  "  hotasmctl push --to http://localhost:4318 --pid java --service checkout\n"
	  "  hotasmctl push --to https://profiles.example --protocol pyroscope --header-file token --all\n" },
	{ "diff", command_diff, DIFF | OPTIONS_SIDES, DIFF_FORMATS, 0, 2,
	  "BEFORE AFTER [FLAGS], or --before RUN... --after RUN... [FLAGS]",
	  "Say whether the cost changed between trials, files or folders of them, and where",
	  "  hotasmctl diff before.hotasm after.hotasm --method parse\n"
	  "  hotasmctl diff --before main-*.hotasm --after branch-*.hotasm --fail-slower 5\n"
	  "  hotasmctl diff 7 --phase cold --phase warm --operations 1,1\n"
	  "  hotasmctl diff runs/before runs/after --format markdown\n" },
	{ "compare", command_compare, OPTIONS_RUNS | OPTIONS_RECORD | OPTIONS_SAVE | DIFF, DIFF_FORMATS, 2, 2,
	  "[FLAGS] 'COMMAND A' 'COMMAND B'",
	  "Run two shell commands in turn, and say whether B is slower than A, and where",
	  "  hotasmctl compare './old input.txt' './new input.txt'\n"
	  "  hotasmctl compare --runs 10 --fail-slower 5 --format markdown main/bench branch/bench\n"
	  "  hotasmctl compare --stacks --report-to change.html ./old ./new\n"
	  "  hotasmctl compare -o runs 'gzip -1 <big' 'gzip -6 <big'; hotasmctl diff runs/before runs/after\n" },
	{ "jmh", command_jmh, OPTIONS_COMMAND_LINE, 0, 1, ANY_NUMBER, "BENCHMARKS.jar [JMH ARGUMENTS...]",
	  "Run JMH benchmarks with -prof hotasm",
	  "  hotasmctl jmh target/benchmarks.jar MyBenchmark -f 3\n"
	  "  hotasmctl jmh target/benchmarks.jar -prof 'hotasm:intelSyntax=true;top=5'\n" },
	{ "doctor", command_doctor, OPTIONS_PID, 0, 0, 0, "[--pid PID]",
	  "Say what this machine can and cannot do, and how to mend it",
	  "  hotasmctl doctor\n"
	  "  hotasmctl doctor --pid 4242\n" },
};

static void print_overview(FILE *out)
{
	fputs("Usage: hotasmctl COMMAND [FLAGS]\n\nShows which instructions of a running program are hot.\n\n", out);
	for (const struct command *command = commands; command < commands + ARRAY_SIZE(commands); command++)
		fprintf(out, "  %-8s %s\n", command->name, command->purpose);
	fputs("\nExample:\n  hotasmctl start --pid 4242; sleep 5; hotasmctl stop --report\n\n"
	      "TRIAL is an id or a name; left out, it is your running or latest trial.\n"
	      "See \"hotasmctl COMMAND --help\" for a command's flags.\n",
	      out);
}

static void print_help(const struct command *command)
{
	printf("Usage: hotasmctl %s %s\n\n%s.\n\nFlags:\n", command->name, command->usage, command->purpose);
	options_print(command->groups, command->formats, false, stdout);
	printf("\nExamples:\n%s", command->examples);
}

static const struct command *find_command(const char *name)
{
	struct suggestion suggestion = { .typed = name };
	for (const struct command *command = commands; command < commands + ARRAY_SIZE(commands); command++) {
		if (streq(command->name, name))
			return command;
		suggestion_consider(&suggestion, command->name);
	}
	_cleanup_free_ char *hint = suggestion_text(&suggestion);
	log_error("unknown command \"%s\". %sSee \"hotasmctl --help\".", name, hint);
	return NULL;
}

static int run(const struct command *command, char **words, const char *socket_path)
{
	_cleanup_(options_clear) struct options options;
	if (options_parse(command->name, command->groups, command->formats, words, &options) < 0)
		return EXIT_USAGE;
	if (options.wants_help) {
		print_help(command);
		return EXIT_SUCCESS;
	}
	/* The stray word may be a credential, so it is not repeated. */
	if (options.arguments.count > 0 && command->groups & OPTIONS_PUSH)
		return log_failure(EXIT_USAGE,
				   "push takes only flags. Put a header in quotes, and --to before the URL.");
	if (options.arguments.count > command->most_arguments)
		return log_failure(EXIT_USAGE, "unexpected argument \"%s\". %sUsage: hotasmctl %s %s",
				   options.arguments.items[command->most_arguments],
				   command->groups & OPTIONS_RUNS ? "Put each command in quotes. " : "", command->name,
				   command->usage);
	if (options.arguments.count < command->least_arguments)
		return log_failure(EXIT_USAGE, "an argument is missing. Usage: hotasmctl %s %s", command->name,
				   command->usage);
	if (!options.socket_path)
		options.socket_path = socket_path;
	return command->run(&options);
}

static bool is_side_flag(const char *word)
{
	return streq(word, "--before") || streq(word, "--after");
}

/* Prints the candidates for "hotasmctl __complete WORDS...", which the shells' completion scripts run. The last word
 * is the one that is being typed. */
static void complete(char **words, const char *socket_path)
{
	size_t count = 0;
	for (; words[count]; count++)
		if (streq(words[count], "--socket") && words[count + 1])
			socket_path = words[count + 1];
	for (const struct command *command = commands; command < commands + ARRAY_SIZE(commands); command++) {
		if (count < 2)
			puts(command->name);
		if (count < 2 || !streq(words[0], command->name))
			continue;
		bool is_phase_name = command->run == command_mark && count == 2;
		if (streq(words[count - 2], "--pid"))
			complete_pids();
		else if (!is_side_flag(words[count - 2]) &&
			 options_print_values(words[count - 2], command->formats, stdout))
			continue;
		else if (words[count - 1][0] == '-' || command->most_arguments == 0)
			options_print(command->groups, command->formats, true, stdout);
		else if (!is_phase_name && !(command->groups & (OPTIONS_COMMAND_LINE | OPTIONS_RUNS)))
			complete_trials(socket_path);
	}
}

static int dispatch(char **words)
{
	const char *socket_path = NULL;
	if (words[0] && starts_with(words[0], "--socket=")) {
		socket_path = *words++ + strlen("--socket=");
	} else if (words[0] && words[1] && streq(words[0], "--socket")) {
		socket_path = words[1];
		words += 2;
	}
	if (!words[0]) {
		print_overview(stderr);
		return EXIT_USAGE;
	}
	if (streq(words[0], "__complete")) {
		complete(words + 1, socket_path);
		return EXIT_SUCCESS;
	}
	if (streq(words[0], "--version")) {
		puts("hotasmctl " PACKAGE_VERSION);
		return EXIT_SUCCESS;
	}
	bool wants_help = streq(words[0], "--help") || streq(words[0], "-h") || streq(words[0], "help");
	if (wants_help && !words[1]) {
		print_overview(stdout);
		return EXIT_SUCCESS;
	}
	const struct command *command = find_command(words[wants_help]);
	if (!command)
		return EXIT_USAGE;
	return run(command, wants_help ? (char *[]){ "--help", NULL } : words + 1, socket_path);
}

int commands_run(char **words)
{
	int status = dispatch(words);
	int flushed = output_close(&(struct output){ .stream = stdout });
	return status ? status : flushed;
}
