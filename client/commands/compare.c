/* "hotasmctl compare": runs two shell commands in turn, profiles and times every run, and reports their diff.
 *
 * A round is one run of each command, and every other round runs B first, so that a machine which is growing faster or
 * slower favours neither. Only whole rounds count. Each run is a transient trial, removed before the next starts. */

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#include "client/commands/commands.h"
#include "client/commands/comparison.h"
#include "client/commands/output.h"
#include "client/commands/recording/recording.h"
#include "client/commands/recording/timed_run.h"
#include "common/os/clock.h"
#include "common/os/io.h"

/* Every run's profile stays in memory until the report. Long before this, more runs hardly narrow the interval. */
#define MAX_RUNS 1000
#define MAX_DAEMON_RESTARTS 3
#define PROGRESS_BAR_COLUMNS 10
#define BLANKS " \t\r\n"

static const char *const side_names[] = { "A", "B" };
static const char *const side_folders[] = { "before", "after" };

struct series {
	const struct options *options;
	struct recording recording;
	struct daemon_connection connection;
	int signal_fd;
	int interruption;  /* the signal that ended the series early, or 0 */
	unsigned restarts; /* of the daemon */
	bool shows_progress;
	uint64_t start_ns;
	uint64_t finished_runs;        /* of both commands, with the warm-up */
	uint64_t wall_ns[2], timed[2]; /* for the progress line: each side's sum and count, without the warm-up */
	struct comparison comparison;
};

static bool has_gate(const struct options *options)
{
	return options->given & (OPTIONS_GATE | OPTIONS_DIFF);
}

static const char *flag_for_a_part(const struct options *options)
{
	const struct view whole = VIEW_DEFAULTS;
	if (options->delay_ns)
		return "--delay";
	if (options->duration_ns)
		return "--duration";
	if (options->view.last_ns)
		return "--last";
	if (options->view.from_ns != whole.from_ns)
		return "--from";
	return options->view.to_ns != whole.to_ns ? "--to" : NULL;
}

static int check_usage(const struct options *options)
{
	const char *flag = flag_for_a_part(options);
	if (flag)
		return log_failure(EXIT_USAGE,
				   "%s does not go with compare, which measures whole runs: a part of a run would hide "
				   "that it grew longer. Leave it out, and give commands that end by themselves.",
				   flag);
	if (options->name[0])
		return log_failure(EXIT_USAGE,
				   "--name does not go with compare, which leaves no trial to name. To keep "
				   "the profiles, use -o FOLDER.");
	if (options->runs > MAX_RUNS || options->warmups > MAX_RUNS)
		return log_failure(EXIT_USAGE, "--runs and --warmup may be at most %d. For more, make each run longer.",
				   MAX_RUNS);
	if (options->runs == 1 && options->given & OPTIONS_GATE)
		return log_failure(EXIT_USAGE, "--fail-slower needs to know the noise, which one run does not show. "
					       "Use --runs 5 or more.");
	if (options->save_path && streq(options->save_path, "-"))
		return log_failure(EXIT_USAGE,
				   "compare saves a profile for each run, so -o needs a folder, not \"-\".");
	for (int side = 0; side < 2; side++) {
		const char *command = options->arguments.items[side];
		if (!command[strspn(command, BLANKS)])
			return log_failure(EXIT_USAGE, "command %s is empty. Is a variable in it not set?",
					   side_names[side]);
	}
	return 0;
}

/* The folder must be empty, since "diff" would take whatever else it holds for runs of the same command. */
static int make_side_folder(const char *parent, int side)
{
	_cleanup_free_ char *path = xasprintf("%s/%s", parent, side_folders[side]);
	bool has_parent = mkdir(parent, 0777) == 0 || errno == EEXIST;
	bool exists = has_parent && (mkdir(path, 0777) == 0 || errno == EEXIST);
	_cleanup_(closedirp) DIR *folder = exists && access(path, W_OK) == 0 ? opendir(path) : NULL;
	if (!folder)
		return log_failure(EXIT_FAILURE, "cannot save profiles in %s: %s. Give -o another folder.", path,
				   strerror(errno));
	for (const struct dirent *entry; (entry = readdir(folder));)
		if (entry->d_name[0] != '.')
			return log_failure(
				EXIT_FAILURE,
				"%s is not empty, and earlier runs would mix with these. Remove it, or give -o "
				"another folder.",
				path);
	return 0;
}

static int prepare_outputs(const struct options *options)
{
	if (output_check_paths(&(struct options){ .report_path = options->report_path }) != 0)
		return EXIT_FAILURE;
	for (int side = 0; side < 2 && options->save_path; side++)
		if (make_side_folder(options->save_path, side) != 0)
			return EXIT_FAILURE;
	return 0;
}

/* The numbers in the names are of one length, so that the files sort in the order of the runs. */
static int save_runs(const struct comparison *comparison, const char *parent)
{
	int digits = snprintf(NULL, 0, "%zu", comparison->runs[0].count);
	for (int side = 0; side < 2; side++) {
		for (size_t i = 0; i < comparison->runs[side].count; i++) {
			const byte_vec *file = &comparison->runs[side].items[i].file;
			_cleanup_free_ char *path =
				xasprintf("%s/%s/%0*zu.hotasm", parent, side_folders[side], digits, i + 1);
			struct output output;
			if (output_open(&output, path) != 0)
				return EXIT_FAILURE;
			fwrite(file->items, 1, file->count, output.stream);
			if (output_close(&output) != 0)
				return EXIT_FAILURE;
		}
	}
	return 0;
}

static bool can_show_progress(void)
{
	const char *terminal = getenv("TERM");
	return isatty(STDERR_FILENO) && !(terminal && streq(terminal, "dumb"));
}

/* The line changes only between runs, so that drawing it takes no time from them. */
static void show_progress(const struct series *series, const char *run_name)
{
	if (!series->shows_progress)
		return;
	uint64_t done = series->finished_runs, total = 2 * (series->options->warmups + series->options->runs);
	char bar[PROGRESS_BAR_COLUMNS + 1] = { 0 }, line[256] = { 0 };
	memset(bar, '.', PROGRESS_BAR_COLUMNS);
	memset(bar, '#', PROGRESS_BAR_COLUMNS * done / total);
	FILE *out = fmemopen(line, sizeof(line) - 1, "w");
	if (!out)
		return;
	fprintf(out, "[%s] %s", bar, run_name);
	if (done > 0) {
		double spent_s = (double)(now_ns() - series->start_ns) / NS_PER_S;
		fprintf(out, ", %.0f s left", spent_s * (double)(total - done) / (double)done + 0.5);
	}
	for (int side = 0; side < 2 && series->timed[0] > 0 && series->timed[1] > 0; side++)
		fprintf(out, "%s %s %.3f s", side ? "," : ";", side_names[side],
			(double)series->wall_ns[side] / (double)series->timed[side] / NS_PER_S);
	fputs("; Ctrl-C reports early", out);
	fclose(out);

	/* A line that wrapped could not be erased. */
	struct winsize size;
	bool has_width = ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0;
	fprintf(stderr, "\r\033[K%.*s", has_width ? size.ws_col - 1 : (int)sizeof(line), line);
}

static void erase_progress(const struct series *series)
{
	if (series->shows_progress)
		fputs("\r\033[K", stderr);
}

static int fail_with_daemon(const struct series *series)
{
	erase_progress(series);
	return daemon_connection_log_failure(&series->connection);
}

static int fail_to_start(const struct series *series, int error)
{
	erase_progress(series);
	return log_failure(EXIT_FAILURE, "cannot start a shell: %s.", strerror(-error));
}

static int fail_with_command(const struct series *series, const char *command, const char *run_name,
			     const struct timed_run *run)
{
	erase_progress(series);
	log_error("\"%s\" failed with status %d in %s, so nothing was compared. %s", command, run->status, run_name,
		  run->output_bytes ? "Its output:" : "It printed nothing.");
	timed_run_print_tail(run, stderr);
	if (run->status == EXIT_GATE && has_gate(series->options))
		return log_failure(EXIT_FAILURE, "exiting with %d, since %d would mean that B failed the gate.",
				   EXIT_FAILURE, EXIT_GATE);
	return run->status;
}

/* A daemon drops its transient trials when it goes down. The run is repeated, but not for ever, in case it is the
 * cause. */
static int survive_restart(struct series *series, const char *run_name)
{
	erase_progress(series);
	if (++series->restarts > MAX_DAEMON_RESTARTS)
		return log_failure(EXIT_FAILURE, "the daemon keeps going down, last in %s. See its log.", run_name);
	log_warning("the daemon restarted during %s, which is therefore repeated.", run_name);
	return 0;
}

/* Stops the trial and gets its file. A trial that ended before its command would make the run look cheap. */
static int fetch_profile(struct series *series, const char *run_name, byte_vec *file)
{
	_cleanup_message_ Hotasm__Reply *reply = NULL;
	unsigned lost_before = series->connection.lost_connections;
	int r = daemon_connection_ask(&series->connection, HOTASM__REQUEST__BODY_STOP, series->recording.id, &reply,
				      file);
	if (r == -EPERM && series->connection.lost_connections != lost_before)
		return survive_restart(series, run_name);
	if (r < 0)
		return fail_with_daemon(series);
	const Hotasm__Trial *trial = reply->trials[0];
	if (trial->end != HOTASM__END__LIMIT && trial->end != HOTASM__END__INTERRUPTED)
		return 0;
	erase_progress(series);
	return log_failure(
		EXIT_FAILURE,
		"the profile of %s was cut short, so its cost is not known: %s. Use shorter runs, or a lower "
		"--frequency.",
		run_name, trial->end_detail);
}

/* What the trial calls its command. The daemon logs that, so it must hold no argument and no variable's value. */
static char *program_of(const char *command)
{
	command += strspn(command, BLANKS);
	_cleanup_free_ char *word = xstrndup(command, strcspn(command, BLANKS ";|&<>()"));
	return xstrdup(word[0] && !strchr(word, '=') ? base_name(word) : "sh");
}

/* Runs a command under a trial of its own. Returns an exit status. *file is filled only if the run counts,
 * which it does not after a pause or a restart of the daemon. */
static int profile_run(struct series *series, int side, const char *run_name, struct timed_run *run, byte_vec *file)
{
	const char *command = series->options->arguments.items[side];
	int r = timed_run_prepare(run, command);
	if (r < 0)
		return fail_to_start(series, r);
	struct recording *recording = &series->recording;
	*vec_at(&recording->pids, 0) = (uint32_t)run->launch.pid;
	_cleanup_free_ char *program = program_of(command);
	recording->request.command = program;
	if (recording_start(recording, &series->connection, NULL) < 0) {
		timed_run_abandon(run);
		return fail_with_daemon(series);
	}

	_cleanup_free_ char *socket_path = daemon_connection_shared_path(&series->connection);
	launch_tell_trial(&run->launch, recording->id, socket_path);
	int status = 0;
	r = timed_run_execute(run, series->signal_fd);
	if (r < 0)
		status = fail_to_start(series, r);
	else if (run->interruption)
		series->interruption = run->interruption;
	else if (run->status != 0)
		status = fail_with_command(series, command, run_name, run);
	else if (!run->was_paused)
		status = fetch_profile(series, run_name, file);
	recording_discard(recording, &series->connection);
	return status;
}

/* Runs a command once, and adds it to the comparison unless it is a warm-up. Rounds count from 0, warm-ups first. */
static int run_side(struct series *series, uint64_t round, int side)
{
	uint64_t warmups = series->options->warmups;
	bool is_warmup = round < warmups;
	_cleanup_free_ char *name = xasprintf("%s %" PRIu64 "/%" PRIu64 " of %s", is_warmup ? "warm-up" : "run",
					      1 + (is_warmup ? round : round - warmups),
					      is_warmup ? warmups : series->options->runs, side_names[side]);
	_cleanup_vec_ byte_vec file = { 0 };
	struct timed_run run;
	do {
		show_progress(series, name);
		int status = profile_run(series, side, name, &run, &file);
		if (status != 0 || series->interruption)
			return status;
	} while (file.count == 0);

	if (round == 0 && comparison_check_phase(series->options, side, name, &file) != 0)
		return EXIT_FAILURE;
	series->finished_runs++;
	if (is_warmup)
		return 0;
	series->wall_ns[side] += run.wall_ns;
	series->timed[side]++;
	comparison_add(&series->comparison, side, name, &file,
		       (struct run_facts){ .wall_ns = run.wall_ns, .cpu_ns = run.cpu_ns });
	return 0;
}

static int run_rounds(struct series *series)
{
	const struct options *options = series->options;
	series->start_ns = now_ns();
	for (uint64_t round = 0; round < options->warmups + options->runs; round++) {
		for (uint64_t turn = 0; turn < 2; turn++) {
			int status = run_side(series, round, (int)((round + turn) % 2));
			if (status != 0 || series->interruption)
				return status;
		}
	}
	return 0;
}

/* Does all the runs, with one daemon. Returns an exit status. */
static int record(struct series *series)
{
	const struct options *options = series->options;
	int status = recording_init(&series->recording, options, false);
	if (status != 0)
		return status;
	if (prepare_outputs(options) != 0)
		return EXIT_FAILURE;
	Hotasm__Start *request = &series->recording.request;
	request->from_exec = request->is_attached = request->is_transient = true;
	series->connection.launches = LAUNCHES_MANY;
	if (daemon_connection_open(&series->connection, options, true) < 0)
		return daemon_connection_log_failure(&series->connection);

	series->signal_fd = timed_run_catch_signals();
	if (series->signal_fd < 0)
		return fail_to_start(series, series->signal_fd);
	status = run_rounds(series);
	erase_progress(series);
	daemon_connection_close(&series->connection);
	int late_interruption = timed_run_release_signals(series->signal_fd);
	if (late_interruption)
		series->interruption = late_interruption;
	return status;
}

/* Drops the run that an interruption left without its partner, and returns the number of whole rounds. */
static size_t keep_whole_rounds(struct comparison *comparison)
{
	size_t rounds = MIN(comparison->runs[0].count, comparison->runs[1].count);
	for (int side = 0; side < 2; side++) {
		if (comparison->runs[side].count == rounds)
			continue;
		struct comparison_run *odd = &comparison->runs[side].items[--comparison->runs[side].count];
		free(odd->name);
		vec_free(&odd->file);
	}
	return rounds;
}

static int deliver(struct comparison *comparison, const struct options *options)
{
	int saved = options->save_path ? save_runs(comparison, options->save_path) : 0;
	int reported = comparison_report(comparison, options);
	return reported ? reported : saved;
}

/* Fewer runs have a wider interval, and would pass a gate that all of them fail. So an interrupted comparison is not
 * judged, and never exits with 0. */
static int deliver_interrupted(struct series *series)
{
	struct options ungated = *series->options;
	ungated.given &= ~(unsigned)(OPTIONS_GATE | OPTIONS_DIFF);
	int status = SIGNAL_STATUS_BASE + series->interruption;
	size_t rounds = keep_whole_rounds(&series->comparison);
	if (rounds == 0)
		return log_failure(status,
				   "interrupted before both commands had a measured run, so nothing was compared.");
	deliver(&series->comparison, &ungated);
	log_warning("interrupted after %zu of %" PRIu64 " runs of each command.%s", rounds, ungated.runs,
		    has_gate(series->options) ? " The gate was not judged." : "");
	return status;
}

static void series_clear(struct series *series)
{
	daemon_connection_close(&series->connection);
	recording_clear(&series->recording);
	comparison_clear(&series->comparison);
	closep(&series->signal_fd);
}

int command_compare(struct options *options)
{
	int status = check_usage(options);
	if (status != 0)
		return status;
	_cleanup_(series_clear) struct series series = {
		.options = options,
		.connection = DAEMON_CONNECTION_CLOSED,
		.signal_fd = -1,
		.shows_progress = can_show_progress(),
		.comparison = { .labels = { options->arguments.items[0], options->arguments.items[1] },
				.is_interleaved = true },
	};
	status = record(&series);
	if (status != 0)
		return status;
	return series.interruption ? deliver_interrupted(&series) : deliver(&series.comparison, options);
}
