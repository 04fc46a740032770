/* The "diff" command: compares two profiles, each a file or a trial, and with --fail-above exits with 3 if a method
 * grew. */

#include "client/commands/commands.h"
#include "client/commands/output.h"
#include "client/commands/symbols/symbolize.h"
#include "client/render/render.h"

#define EXIT_GREW 3

static int parse(const byte_vec *file, const char *name, struct profile **ret)
{
	struct failure failure;
	if (profile_parse(cursor_of(file->items, file->count), ret, &failure) < 0)
		return log_failure(EXIT_FAILURE, "cannot read %s: %s.", name, failure.message);
	return 0;
}

/* The two get their symbols together, since a file of --symbols need match only one of them. */
static int load(const struct options *options, struct profile **ret_first, struct profile **ret_second)
{
	const char *const *names = options->arguments.items;
	byte_vec files[2] = { 0 };
	int status = command_load(options, names[0], &files[0]);
	if (status == 0)
		status = command_load(options, names[1], &files[1]);
	if (status == 0) {
		symbolize(&options->symbol_paths, files, ARRAY_SIZE(files));
		status = parse(&files[0], names[0], ret_first);
	}
	if (status == 0)
		status = parse(&files[1], names[1], ret_second);
	vec_free(&files[0]);
	vec_free(&files[1]);
	return status;
}

static int check_comparable(const struct options *options, const struct summary *before, const struct summary *after)
{
	const char *events[] = { before->profile->trial->events[before->main_event],
				 after->profile->trial->events[after->main_event] };
	if (summary_samples(before) == 0 || summary_samples(after) == 0)
		return log_failure(EXIT_FAILURE, "%s has no samples to compare. Its report says why.",
				   options->arguments.items[summary_samples(before) > 0]);
	if (!streq(events[0], events[1]))
		log_warning("this compares %s with %s. Record both with the same --event.", events[0], events[1]);
	return 0;
}

int command_diff(struct options *options)
{
	_cleanup_(profile_freep) struct profile *first = NULL, *second = NULL;
	if (load(options, &first, &second) != 0)
		return EXIT_FAILURE;
	_cleanup_(analysis_freep) struct analysis *before = analysis_new(first, &options->view),
						  *after = analysis_new(second, &options->view);
	struct output output;
	if (check_comparable(options, before->summary, after->summary) != 0)
		return EXIT_FAILURE;
	if (output_open_report(&output, options, &options->view) != 0)
		return EXIT_FAILURE;

	_cleanup_(diff_clear) struct diff diff;
	diff_make(before, after, &diff);
	diff_report_print(&diff, output.stream);
	if (output_close(&output) != 0)
		return EXIT_FAILURE;
	vec_foreach(change, &diff.methods)
		if (options->given & OPTIONS_DIFF && change_points(change) > 100 * options->fail_above)
			return log_failure(EXIT_GREW, "%s grew by %.2f points, which is above --fail-above.",
					   change->name, change_points(change));
	return EXIT_SUCCESS;
}
