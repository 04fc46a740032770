#include "client/commands/options.h"

#include <strings.h>
#include <sys/stat.h>

#include "common/bounds.h"
#include "common/log.h"
#include "common/quantity.h"
#include "common/suggest.h"

enum value_kind {
	SWITCH,
	TEXT,
	WORDS,
	COUNT,
	POSITIVE,
	POSITIVE_PAIR, /* one number, or two with a comma between */
	FREQUENCY,
	TIME,
	POSITIVE_TIME,
	SHARE,
	PERCENT,
	BYTES,
	CHOICE,
	CHOICES /* any of the words, with commas between; each is a bit of the value */
};

struct flag {
	const char *name;
	const char *value; /* its name in the help; for a choice, the words in the order of their values */
	enum value_kind kind;
	enum option_group group;
	size_t offset;
	const char *help;
};

#define AT(field) offsetof(struct options, field)

static const struct flag flags[] = {
	{ "--to", "URL", TEXT, OPTIONS_PUSH, AT(push.url), "the store's base URL (OTEL_EXPORTER_OTLP_ENDPOINT)" },
	{ "--protocol", "otlp|pyroscope", CHOICE, OPTIONS_PUSH, AT(push.protocol), "what the store takes (otlp)" },
	{ "--every", "TIME", POSITIVE_TIME, OPTIONS_PUSH, AT(push.interval_ns), "the length of an interval (10s)" },
	{ "--service", "NAME", TEXT, OPTIONS_PUSH, AT(push.service), "the name in the store (OTEL_SERVICE_NAME)" },
	{ "--label", "KEY=VALUE", WORDS, OPTIONS_PUSH, AT(push.labels), "a label for all that is sent; repeatable" },
	{ "--header", "NAME:VALUE", WORDS, OPTIONS_PUSH, AT(push.headers),
	  "an HTTP header, beside OTEL_EXPORTER_OTLP_HEADERS; repeatable" },
	{ "--header-file", "FILE", TEXT, OPTIONS_PUSH, AT(push.header_path),
	  "headers, one a line, which ps cannot show" },
	{ "--ca-file", "FILE", TEXT, OPTIONS_PUSH, AT(push.ca_path), "trust these authorities, and not the system's" },
	{ "--timeout", "TIME", POSITIVE_TIME, OPTIONS_PUSH, AT(push.timeout_ns),
	  "for each request, and for all that is left at the end (10s)" },
	{ "--queue", "BYTES", BYTES, OPTIONS_PUSH, AT(push.queue_bytes), "how much may wait for the store (16M)" },
	{ "--pid", "PID...", WORDS, OPTIONS_PID, AT(pids), "the process, by its id or its name" },
	{ "--all", NULL, SWITCH, OPTIONS_SYSTEM_WIDE, AT(is_whole_machine), "every process of the machine, for root" },
	{ "--cgroup", "PATH", TEXT, OPTIONS_SYSTEM_WIDE, AT(cgroup_path),
	  "every process of a cgroup and of those below it, for root" },
	{ "--tree", NULL, SWITCH, OPTIONS_START | OPTIONS_PUSH, AT(include_children),
	  "its existing descendants too; new ones are always followed" },
	{ "--attached", NULL, SWITCH, OPTIONS_START, AT(is_attached),
	  "print the id, then stay, and stop when standard input ends" },
	{ "--control", NULL, SWITCH, OPTIONS_START, AT(takes_control),
	  "as --attached, and obey its lines: pause, resume, mark NAME" },
	{ "--dry-run", NULL, SWITCH, OPTIONS_START, AT(is_dry_run), "only check that the trial would start" },
	{ "--tid", "TID", WORDS, OPTIONS_TID, AT(tids), "only these threads" },
	{ "--event", "A,B", WORDS, OPTIONS_RECORD, AT(events),
	  "what to sample (cycles, or cpu-clock with no PMU); wall for waiting threads too" },
	{ "--count", "A,B", WORDS, OPTIONS_RECORD, AT(counted_events),
	  "events to count beside the sampling, as perf stat does" },
	{ "--frequency", "HZ", FREQUENCY, OPTIONS_RECORD, AT(frequency_hz), "samples a second, or max (1001)" },
	{ "--period", "N", POSITIVE, OPTIONS_RECORD, AT(period), "a sample every N events instead" },
	{ "--delay", "TIME", TIME, OPTIONS_RECORD | OPTIONS_ONE_TRIAL, AT(delay_ns),
	  "skip this long first: 2, 1.5s, 500ms, 3m" },
	{ "--duration", "TIME", POSITIVE_TIME, OPTIONS_RECORD | OPTIONS_ONE_TRIAL, AT(duration_ns),
	  "end after this long" },
	{ "--keep", "TIME", POSITIVE_TIME, OPTIONS_KEEP, AT(keep_ns),
	  "hold only the last TIME, and so have no limit on the length" },
	{ "--paused", NULL, SWITCH, OPTIONS_PAUSED, AT(is_paused), "sample nothing until \"hotasmctl resume\"" },
	{ "--stacks", NULL, SWITCH, OPTIONS_RECORD, AT(with_stacks), "record each sample's callers" },
	{ "--stack-bytes", "N", BYTES, OPTIONS_RECORD, AT(stack_bytes),
	  "how much of the stack to copy for that (60K, which is the most)" },
	{ "--whole-code", NULL, SWITCH, OPTIONS_RECORD, AT(keeps_whole_code),
	  "keep all instructions of cold code too, however large the profile" },
	{ "--backend", "auto|perf|bpf", CHOICE, OPTIONS_RECORD, AT(backend), "how to sample (auto)" },
	{ "--name", "NAME", TEXT, OPTIONS_RECORD | OPTIONS_ONE_TRIAL, AT(name),
	  "a name to use in place of the trial's id" },
	{ "--no-command-lines", NULL, SWITCH, OPTIONS_SAVE, AT(omits_command_lines),
	  "leave the processes' arguments out of the profile" },
	{ "--report", NULL, SWITCH, OPTIONS_REPORT, AT(wants_report), "print the report" },
	{ "-o", "FILE", TEXT, OPTIONS_SAVE, AT(save_path), "save the profile; for compare, a folder for all of them" },
	{ "--all", NULL, SWITCH, OPTIONS_LIST, AT(everyone), "everyone's trials, for root" },
	{ "--format", "text|json|collapsed|html|pprof|markdown|trace", CHOICE, OPTIONS_FORMAT, AT(view.format),
	  "the form of the output (text)" },
	{ "--runs", "N", POSITIVE, OPTIONS_RUNS, AT(runs), "how often to run each command (5)" },
	{ "--warmup", "N", COUNT, OPTIONS_RUNS, AT(warmups), "how often to run each before that (1)" },
	{ "--before", "TRIAL|FILE...", WORDS, OPTIONS_SIDES, AT(before), "the runs of one side, or their folder" },
	{ "--after", "TRIAL|FILE...", WORDS, OPTIONS_SIDES, AT(after), "those of the other" },
	{ "--fail-slower", "PERCENT", PERCENT, OPTIONS_GATE, AT(fail_slower),
	  "exit with 3 if the cost grew by more, and by more than the noise" },
	{ "--fail-above", "PERCENT", PERCENT, OPTIONS_DIFF, AT(fail_above),
	  "exit with 3 if a method's share grew by more points; no test of speed" },
	{ "--report-to", "FILE", TEXT, OPTIONS_VIEW, AT(report_path), "write the report to a file" },
	{ "--show", "regions|tables|source|loops|tree|processes", CHOICES, OPTIONS_SECTIONS, AT(view.sections),
	  "the sections of a text report, with commas (regions,tables)" },
	{ "--full-names", NULL, SWITCH, OPTIONS_NAMES, AT(view.has_full_names), "do not shorten names" },
	{ "--hot-threshold", "SHARE", SHARE, OPTIONS_VIEW | OPTIONS_NO_DIFF, AT(view.hot_threshold),
	  "list regions, and calls in the tree, above this: 0.1 or 10% (10%)" },
	{ "--top", "N", POSITIVE, OPTIONS_VIEW, AT(view.top), "rows in each table (20)" },
	{ "--method", "PATTERN", TEXT, OPTIONS_VIEW, AT(view.method_pattern),
	  "these methods, whole or with their callers: part of a name, or a pattern" },
	{ "--from", "TIME", TIME, OPTIONS_VIEW | OPTIONS_ONE_TRIAL, AT(view.from_ns),
	  "only samples after this point of the trial" },
	{ "--to", "TIME", TIME, OPTIONS_VIEW | OPTIONS_ONE_TRIAL, AT(view.to_ns), "only samples before it" },
	{ "--last", "TIME", POSITIVE_TIME, OPTIONS_VIEW | OPTIONS_ONE_TRIAL, AT(view.last_ns),
	  "only samples of this long before the end" },
	{ "--phase", "NAME", WORDS, OPTIONS_VIEW, AT(phases),
	  "only this phase; NAME may have * and ?. In a diff, twice: one for each side" },
	{ "--thread", "TID|NAME", TEXT, OPTIONS_VIEW, AT(view.thread), "only these threads; NAME may have * and ?" },
	{ "--process", "PID|NAME", TEXT, OPTIONS_VIEW, AT(view.process), "only these processes" },
	{ "--container", "NAME", TEXT, OPTIONS_VIEW, AT(view.container),
	  "only these containers or units of a trial with --all or --cgroup" },
	{ "--syntax", "att|intel", CHOICE, OPTIONS_VIEW, AT(view.syntax), "of the instructions (att)" },
	{ "--context", "N", COUNT, OPTIONS_VIEW | OPTIONS_NO_DIFF, AT(view.context_lines),
	  "instructions around each region (10)" },
	{ "--source", NULL, SWITCH, OPTIONS_VIEW | OPTIONS_NO_DIFF, AT(view.with_source),
	  "show the text of source lines, from files under the source roots" },
	{ "--source-root", "DIR", WORDS, OPTIONS_VIEW, AT(view.source_roots),
	  "a directory that holds your own code; repeatable (the current one)" },
	{ "--symbols", "FILE|DIR", WORDS, OPTIONS_VIEW, AT(symbol_paths),
	  "add names and lines from files of the same build; repeatable" },
	{ "--jumps", "none|inside|leaving|all", CHOICE, OPTIONS_VIEW | OPTIONS_NO_DIFF, AT(view.jumps),
	  "which jumps get arrows (inside)" },
	{ "--merge-margin", "BYTES", COUNT, OPTIONS_VIEW | OPTIONS_NO_DIFF, AT(view.merge_margin_bytes),
	  "the widest gap inside a region (32)" },
	{ "--too-big", "LINES", COUNT, OPTIONS_VIEW, AT(view.too_big_lines), "do not print a longer region (1000)" },
	{ "--counts", "percent|raw|norm", CHOICE, OPTIONS_VIEW | OPTIONS_NO_DIFF, AT(view.counts),
	  "shares, samples, or events per operation (percent)" },
	{ "--operations", "N|A,B", POSITIVE_PAIR, OPTIONS_VIEW, AT(operations),
	  "how many there were, for --counts norm; in a diff, in each run of each side" },
	{ "--pprof-names", "perf|pyroscope", CHOICE, OPTIONS_VIEW | OPTIONS_NO_DIFF, AT(view.pprof_names),
	  "how --format pprof spells events: cpu-clock, or cpu (perf)" },
};

static bool is_offered(const struct flag *flag, unsigned formats, unsigned index)
{
	return flag->group != OPTIONS_FORMAT || formats & 1U << index;
}

/* A flag's value as help shows it. For --format, that is only the formats that the command has. */
static char *value_text(const struct flag *flag, unsigned formats)
{
	char *text = xcalloc(strlen(flag->value) + 1, 1), *end = text;
	struct cursor words = cursor_of_text(flag->value), word;
	for (unsigned i = 0; cursor_field(&words, '|', &word); i++)
		if (is_offered(flag, formats, i))
			end = mempcpy(stpcpy(end, end == text ? "" : "|"), word.at, word.left);
	return text;
}

static int parse_choice(const struct flag *flag, unsigned formats, const char *text, unsigned *ret)
{
	struct cursor words = cursor_of_text(flag->value), word;
	for (unsigned i = 0; cursor_field(&words, '|', &word); i++) {
		if (is_offered(flag, formats, i) && strlen(text) == word.left &&
		    strncasecmp(text, (const char *)word.at, word.left) == 0) {
			*ret = i;
			return 0;
		}
	}
	return -EINVAL;
}

static int parse_choices(const struct flag *flag, unsigned formats, const char *text, unsigned *bits)
{
	_cleanup_free_ char *copy = xstrdup(text);
	unsigned chosen = 0, index;
	for (char *rest = copy, *word; (word = strsep(&rest, ", "));) {
		if (!word[0])
			continue;
		if (parse_choice(flag, formats, word, &index) < 0)
			return -EINVAL;
		chosen |= 1U << index;
	}
	*bits |= chosen;
	return chosen ? 0 : -EINVAL;
}

static int parse_positive_pair(const char *text, uint64_t ret[2])
{
	const char *comma = strchr(text, ',');
	_cleanup_free_ char *first = xstrndup(text, strcspn(text, ","));
	ret[1] = 0;
	if (quantity_parse_count(first, &ret[0]) < 0 || ret[0] == 0)
		return -EINVAL;
	return comma && (quantity_parse_count(comma + 1, &ret[1]) < 0 || ret[1] == 0) ? -EINVAL : 0;
}

static int parse_value(const struct flag *flag, unsigned formats, const char *text, void *field)
{
	uint64_t *number = field;
	switch (flag->kind) {
	case TEXT:
		*(const char **)field = text;
		return text[0] ? 0 : -EINVAL;
	case WORDS:
		vec_add((word_vec *)field, text);
		return text[0] ? 0 : -EINVAL;
	case COUNT:
		return quantity_parse_count(text, number);
	case FREQUENCY:
		if (strcasecmp(text, "max") == 0) {
			*number = UINT32_MAX;
			return 0;
		}
		if (quantity_parse_count(text, number) < 0 || *number == 0)
			return -EINVAL;
		*number = MIN(*number, UINT32_MAX - 1);
		return 0;
	case POSITIVE:
		return quantity_parse_count(text, number) < 0 || *number == 0 ? -EINVAL : 0;
	case POSITIVE_PAIR:
		return parse_positive_pair(text, number);
	case TIME:
		return quantity_parse_ns(text, number);
	case POSITIVE_TIME:
		return quantity_parse_ns(text, number) < 0 || *number == 0 ? -EINVAL : 0;
	case BYTES:
		return quantity_parse_bytes(text, number) < 0 || *number == 0 ? -EINVAL : 0;
	case PERCENT:
		return quantity_parse_percent(text, field);
	case SHARE:
		return quantity_parse_share(text, field);
	case CHOICE:
		return parse_choice(flag, formats, text, field);
	case CHOICES:
		return parse_choices(flag, formats, text, field);
	default:
		return -EINVAL;
	}
}

static int reject_value(const struct flag *flag, unsigned formats, const char *text)
{
	static const char *const expected[] = {
		[TEXT] = "a value",
		[WORDS] = "a value",
		[COUNT] = "a whole number",
		[POSITIVE] = "a whole number above 0",
		[POSITIVE_PAIR] = "a whole number above 0, or in a diff two with a comma between",
		[FREQUENCY] = "a whole number above 0, or max",
		[TIME] = "a time such as 2, 1.5s, 500ms or 3m",
		[POSITIVE_TIME] = "a time above 0, such as 2, 1.5s, 500ms or 3m",
		[BYTES] = "a size above 0, such as 16384 or 48K",
		[PERCENT] = "a percentage, such as 5 or 2.5%",
		[SHARE] = "a share from 0 to 1, such as 0.1, or a percentage, such as 10%",
	};
	_cleanup_free_ char *words = value_text(flag, formats);
	const char *wanted = flag->kind >= CHOICE ? words : expected[flag->kind];
	if (!text)
		return log_failure(-EINVAL, "%s needs %s.", flag->name, wanted);
	return log_failure(-EINVAL, "%s needs %s, not \"%s\".", flag->name, wanted, text);
}

static const struct flag socket_flag = {
	"--socket",     "PATH",          TEXT,
	OPTIONS_SOCKET, AT(socket_path), "the daemon's socket, if not HOTASM_SOCKET or the default"
};

static const struct flag *find_flag(const char *command, unsigned groups, const char *name)
{
	if (streq(name, socket_flag.name))
		return &socket_flag;
	struct suggestion suggestion = { .typed = name };
	for (const struct flag *flag = flags; flag < flags + ARRAY_SIZE(flags); flag++) {
		if (!(flag->group & groups))
			continue;
		if (streq(flag->name, name))
			return flag;
		suggestion_consider(&suggestion, flag->name);
	}
	_cleanup_free_ char *hint = suggestion_text(&suggestion);
	log_error("%s has no flag %s. %sSee \"hotasmctl %s --help\".", command, name, hint, command);
	return NULL;
}

/* Parses the flag at words[0] and its value. Returns how many words that took, or -EINVAL. */
static int parse_flag(const char *command, unsigned groups, unsigned formats, char **words, struct options *options)
{
	const char *equals = strchr(words[0], '=');
	_cleanup_free_ char *name = xstrndup(words[0], strcspn(words[0], "="));
	const struct flag *flag = find_flag(command, groups, name);
	if (!flag)
		return -EINVAL;
	void *field = (uint8_t *)options + flag->offset;
	/* The first --show replaces the default sections, and each later one adds to them. */
	if (flag->kind == CHOICES && !(options->given & flag->group))
		*(unsigned *)field = 0;
	options->given |= flag->group;
	if (flag->kind == SWITCH) {
		*(bool *)field = true;
		return equals ? log_failure(-EINVAL, "%s takes no value.", name) : 1;
	}
	const char *value = NULL;
	if (equals)
		value = equals + 1;
	else if (words[1] && !starts_with(words[1], "--"))
		value = words[1];
	if (!value || parse_value(flag, formats, value, field) < 0)
		return reject_value(flag, formats, value);

	int taken = equals ? 1 : 2;
	bool takes_several = flag->kind == WORDS && ends_with(flag->value, "...");
	while (takes_several && words[taken] && words[taken][0] != '-')
		vec_add((word_vec *)field, words[taken++]);
	return taken;
}

static bool has_extension(const char *path, const char *extension)
{
	const char *dot = path ? strrchr(path, '.') : NULL;
	return dot && strcasecmp(dot + 1, extension) == 0;
}

static int check_source_roots(const word_vec *roots)
{
	vec_foreach(root, roots) {
		struct stat status;
		if (stat(*root, &status) < 0)
			return log_failure(-EINVAL, "cannot use --source-root %s: %s. Check the path.", *root,
					   strerror(errno));
		if (!S_ISDIR(status.st_mode))
			return log_failure(-EINVAL,
					   "--source-root %s is not a directory. Give the one that holds the sources.",
					   *root);
	}
	return 0;
}

static int check_symbol_paths(const word_vec *paths)
{
	vec_foreach(path, paths)
		if (access(*path, R_OK) < 0)
			return log_failure(-EINVAL, "cannot use --symbols %s: %s. Check the path.", *path,
					   strerror(errno));
	return 0;
}

static int check_together(const char *command, struct options *options, unsigned formats)
{
	const char *saved = options->save_path;
	if (has_extension(saved, "html") || has_extension(saved, "json"))
		return log_failure(
			-EINVAL,
			"-o saves the profile, not a report. For a report, use \"--format %s --report-to %s\".",
			has_extension(saved, "html") ? "html" : "json", saved);
	if (saved && options->report_path && streq(saved, options->report_path))
		return log_failure(-EINVAL, "-o and --report-to name the same file. Give each its own.");
	if (options->frequency_hz && options->period)
		return log_failure(-EINVAL, "--frequency and --period do not go together. Leave out one.");
	if (options->view.from_ns > options->view.to_ns)
		return log_failure(-EINVAL, "--from is after --to. Swap them.");
	if (options->view.last_ns && (options->view.from_ns > 0 || options->view.to_ns < UINT64_MAX))
		return log_failure(-EINVAL, "--last does not go with --from or --to. Give the window one way.");
	/* The profile that "report" reads may hold the number. */
	if (options->view.counts == COUNTS_PER_OPERATION && options->view.operations == 0 && !streq(command, "report"))
		return log_failure(-EINVAL,
				   "--counts norm needs to know the number of operations. Add --operations N.");
	if (!(options->given & OPTIONS_FORMAT) && has_extension(options->report_path, "json"))
		options->view.format = FORMAT_JSON;
	if (!(options->given & OPTIONS_FORMAT) && has_extension(options->report_path, "html") &&
	    formats & 1U << FORMAT_HTML)
		options->view.format = FORMAT_HTML;
	options->wants_report |= options->given & (OPTIONS_VIEW | OPTIONS_NAMES | OPTIONS_FORMAT | OPTIONS_SECTIONS);
	if (check_symbol_paths(&options->symbol_paths) < 0)
		return -EINVAL;
	return check_source_roots(&options->view.source_roots);
}

int options_parse(const char *command, unsigned groups, unsigned formats, char **words, struct options *options)
{
	*options = (struct options){ .view = VIEW_DEFAULTS, .name = "", .runs = 5, .warmups = 1, .may_page = true };
	for (bool has_flags = true; *words;) {
		int taken = 1;
		if (has_flags && streq(*words, "--")) {
			has_flags = false;
		} else if (has_flags && (streq(*words, "--help") || streq(*words, "-h"))) {
			options->wants_help = true;
		} else if (has_flags && (*words)[0] == '-' && (*words)[1]) {
			taken = parse_flag(command, groups, formats, words, options);
		} else {
			vec_add(&options->arguments, *words);
			has_flags &= !(groups & OPTIONS_COMMAND_LINE);
		}
		if (taken < 0)
			return taken;
		words += taken;
	}
	vec_add(&options->arguments, NULL);
	options->arguments.count--;
	if (options->operations[1] && !(groups & OPTIONS_GATE))
		return log_failure(-EINVAL, "%s has no two sides, so --operations takes one number, without commas.",
				   command);
	options->view.operations = options->operations[0];
	if (options->phases.count > (groups & OPTIONS_GATE ? 2 : 1))
		return log_failure(-EINVAL,
				   "%s takes --phase %s. For several phases together, give a pattern with * or ?.",
				   command, groups & OPTIONS_GATE ? "once, or once for each side" : "once");
	options->view.phase = options->phases.count > 0 ? options->phases.items[0] : NULL;
	return check_together(command, options, formats);
}

void options_clear(struct options *options)
{
	vec_free(&options->arguments);
	vec_free(&options->pids);
	vec_free(&options->tids);
	vec_free(&options->events);
	vec_free(&options->counted_events);
	vec_free(&options->before);
	vec_free(&options->after);
	vec_free(&options->symbol_paths);
	vec_free(&options->phases);
	vec_free(&options->push.labels);
	vec_free(&options->push.headers);
	vec_free(&options->view.source_roots);
}

static void print_flag(const struct flag *flag, unsigned formats, bool names_only, FILE *out)
{
	_cleanup_free_ char *value = flag->value ? value_text(flag, formats) : xstrdup("");
	_cleanup_free_ char *usage = xasprintf("%s %s", flag->name, value);
	if (names_only)
		fprintf(out, "%s\n", flag->name);
	else
		fprintf(out, "  %-26s %s\n", usage, flag->help);
}

void options_print(unsigned groups, unsigned formats, bool names_only, FILE *out)
{
	unsigned hidden =
		(groups & OPTIONS_RUNS ? OPTIONS_ONE_TRIAL : 0) | (groups & OPTIONS_DIFF ? OPTIONS_NO_DIFF : 0);
	for (const struct flag *flag = flags; flag < flags + ARRAY_SIZE(flags); flag++)
		if (flag->group & groups && !(flag->group & hidden))
			print_flag(flag, formats, names_only, out);
	print_flag(&socket_flag, formats, names_only, out);
}

bool options_print_values(const char *name, unsigned formats, FILE *out)
{
	for (const struct flag *flag = flags; flag < flags + ARRAY_SIZE(flags); flag++) {
		if (!streq(flag->name, name) || flag->kind == SWITCH)
			continue;
		_cleanup_free_ char *words = flag->kind >= CHOICE ? value_text(flag, formats) : NULL;
		for (char *rest = words; rest;)
			fprintf(out, "%s\n", strsep(&rest, "|"));
		return true;
	}
	return streq(name, socket_flag.name);
}
