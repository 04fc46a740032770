#include "client/commands/output.h"

#include <fcntl.h>
#include <libgen.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#include "client/analysis/scripts/original_lines.h"
#include "client/commands/pager.h"
#include "client/commands/symbols/symbolize.h"
#include "client/profile/code_tables.h"
#include "client/render/render.h"

static int fail_to_write(const char *path, int error)
{
	return log_failure(EXIT_FAILURE, "cannot write %s: %s. Choose another place, or make room.",
			   path ? path : "to standard output", strerror(error));
}

int output_open(struct output *output, const char *path)
{
	*output = (struct output){ .stream = stdout };
	if (!path || streq(path, "-"))
		return 0;
	output->path = path;
	/* A regular file is written under a temporary name and then renamed. A symbolic link, a device or a pipe is
	 * written directly, since a rename would replace it. */
	struct stat status;
	bool exists = lstat(path, &status) == 0;
	if (!exists || (S_ISREG(status.st_mode) && access(path, W_OK) == 0)) {
		output->temporary_path = xasprintf("%s.%d.partial", path, getpid());
		output->stream = fopen(output->temporary_path, "wxe");
		if (output->stream && exists)
			fchmod(fileno(output->stream), status.st_mode & 0777);
		if (output->stream)
			return 0;
		free(take_ptr(output->temporary_path));
	}
	output->stream = fopen(path, "we");
	return output->stream ? 0 : fail_to_write(path, errno);
}

int output_close(struct output *output)
{
	if (output->pager_pid > 0 && output->stream != stdout) {
		pager_close(output->stream, output->pager_pid);
		return 0;
	}
	_cleanup_free_ char *temporary_path = take_ptr(output->temporary_path);
	int error = fflush(output->stream) != 0 || ferror(output->stream) ? -negative_errno() : 0;
	if (output->path && fclose(output->stream) != 0 && error == 0)
		error = errno;
	if (temporary_path && error == 0 && rename(temporary_path, output->path) < 0)
		error = errno;
	if (temporary_path && error != 0)
		unlink(temporary_path);
	if (!output->path)
		clearerr(stdout);
	return error ? fail_to_write(output->path, error) : 0;
}

static int check_path(const char *path)
{
	struct stat status;
	if (!path || streq(path, "-"))
		return 0;
	bool exists = stat(path, &status) == 0;
	if (exists && S_ISDIR(status.st_mode))
		return fail_to_write(path, EISDIR);
	_cleanup_free_ char *copy = xstrdup(path);
	return access(exists ? path : dirname(copy), W_OK) < 0 ? fail_to_write(path, errno) : 0;
}

int output_check_paths(const struct options *options)
{
	int status = check_path(options->save_path);
	if (status != 0)
		return status;
	return check_path(options->report_path);
}

int output_open_report(struct output *output, const struct options *options, struct view *view)
{
	if (output_open(output, options->report_path) != 0)
		return EXIT_FAILURE;
	const char *no_colour = getenv("NO_COLOR"), *terminal = getenv("TERM");
	bool is_terminal = !output->path && isatty(STDOUT_FILENO);
	if (is_terminal && view->format == FORMAT_PPROF)
		return log_failure(EXIT_FAILURE, "the pprof format is binary. Add --report-to FILE.");
	struct winsize size;
	if (is_terminal && ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0)
		view->width = size.ws_col;
	if (!is_terminal || view->format != FORMAT_TEXT || (terminal && streq(terminal, "dumb")))
		return 0;
	view->has_colour = !(no_colour && no_colour[0]);
	FILE *pager = options->may_page && isatty(STDIN_FILENO) ? pager_open(&output->pager_pid) : NULL;
	output->stream = pager ? pager : stdout;
	return 0;
}

static int save(const char *path, const byte_vec *file)
{
	struct output output;
	if (output_open(&output, path) != 0)
		return EXIT_FAILURE;
	fwrite(file->items, 1, file->count, output.stream);
	return output_close(&output);
}

/* Writes the number of --operations into the header of a profile that is about to be saved. A profile's operations are
 * those of its whole time, so they say nothing of a part of it. */
static int add_operations(const struct view *view, byte_vec *file, const char *origin)
{
	if (view_selects_time(view)) {
		log_warning("--operations is not saved, since -o saves more time than the report selects.");
		return 0;
	}
	struct failure failure;
	_cleanup_(profile_freep) struct profile *profile = NULL;
	if (profile_parse(cursor_of(file->items, file->count), &profile, &failure) < 0)
		return log_failure(EXIT_FAILURE, "cannot read %s: %s.", origin, failure.message);
	profile->trial->operations = view->operations;
	file->count = 0;
	code_tables_make_file(profile, profile, file);
	return 0;
}

/* Frees the file, whose memory the analysis can then use. */
static int report(const struct options *options, byte_vec *file, const char *origin)
{
	struct failure failure;
	struct output output;
	_cleanup_(profile_freep) struct profile *profile = NULL;
	if (profile_parse(cursor_of(file->items, file->count), &profile, &failure) < 0)
		return log_failure(EXIT_FAILURE, "cannot read %s: %s.", origin, failure.message);
	vec_free(file);
	struct view view = options->view;
	_cleanup_free_ char *fault = time_selection_check(profile, &view);
	if (fault)
		return log_failure(EXIT_FAILURE, "%s %s", origin, fault);
	if (view.operations == 0 && !view_selects_time(&view))
		view.operations = profile->trial->operations;
	if (view.operations == 0 && view.counts == COUNTS_PER_OPERATION)
		return log_failure(EXIT_USAGE,
				   "--counts norm needs to know the number of operations%s. Add --operations N.",
				   profile->trial->operations ? " in the selected time" : "");
	original_lines_apply(&profile, 1, &view);
	if (output_open_report(&output, options, &view) != 0)
		return EXIT_FAILURE;
	render(profile, &view, output.stream);
	return output_close(&output);
}

int output_deliver(const struct options *options, byte_vec *file, const char *origin)
{
	if (options->wants_report)
		symbolize(&options->symbol_paths, file, 1);
	if (options->save_path && options->view.operations && add_operations(&options->view, file, origin) != 0)
		return EXIT_FAILURE;
	int saved = options->save_path ? save(options->save_path, file) : 0;
	int reported = options->wants_report ? report(options, file, origin) : 0;
	return saved ? saved : reported;
}
