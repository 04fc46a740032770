/* The "diff" command: loads the runs of two sides, each a trial, a file or a folder of files, and compares them. */

#include "client/commands/commands.h"
#include "client/commands/comparison.h"
#include "client/commands/jmh/result_folders.h"
#include "common/quantity.h"

#define PROFILE_EXTENSION ".hotasm"

static const char *const side_flags[] = { "--before", "--after" };

static int is_profile_entry(const struct dirent *entry)
{
	return entry->d_name[0] != '.' && ends_with(entry->d_name, PROFILE_EXTENSION);
}

/* Appends the paths of the profiles in a folder, in the order of their numbers. Returns false if the word names no
 * folder. As elsewhere, a number is a trial's id. */
static bool list_folder(const char *word, argument_vec *paths)
{
	uint64_t id;
	_cleanup_free_ struct dirent **entries = NULL;
	int count = quantity_parse_count(word, &id) == 0 ? -1 : scandir(word, &entries, is_profile_entry, versionsort);
	for (int i = 0; i < count; i++) {
		vec_add(paths, xasprintf("%s%s%s", word, ends_with(word, "/") ? "" : "/", entries[i]->d_name));
		free(entries[i]);
	}
	return count >= 0;
}

/* Gives the trials and files that a side's words stand for, and clears the flag at one that is no folder. A trial is
 * often named after a directory, so one without profiles is taken for a folder only if it has a slash. */
static int list_runs(const word_vec *words, argument_vec *names, bool *has_only_folders)
{
	vec_foreach(word, words) {
		size_t count = names->count;
		bool is_folder = list_folder(*word, names);
		if (names->count > count)
			continue;
		if (is_folder && strchr(*word, '/'))
			return log_failure(EXIT_FAILURE,
					   "the folder %s has no *" PROFILE_EXTENSION
					   " file. Check the path, or name its files.",
					   *word);
		vec_add(names, xstrdup(*word));
		*has_only_folders = false;
	}
	return 0;
}

/* Gives the words that name each side, which are borrowed from the options. Returns an exit status. */
static int find_sides(const struct options *options, word_vec ret[2])
{
	const word_vec *arguments = &options->arguments;
	if (!(options->given & OPTIONS_SIDES)) {
		bool compares_phases = arguments->count == 1 && options->phases.count == 2;
		if (arguments->count < 2 && !compares_phases)
			return log_failure(
				EXIT_USAGE,
				"an argument is missing. Usage: hotasmctl diff BEFORE AFTER [FLAGS], "
				"or --before A... --after B... [FLAGS], or TRIAL --phase A --phase B [FLAGS]");
		for (int side = 0; side < 2; side++)
			ret[side] = (word_vec){ &arguments->items[compares_phases ? 0 : side], 1 };
		return 0;
	}
	if (arguments->count > 0)
		return log_failure(EXIT_USAGE, "\"%s\" is on neither side. Put it right after --before or --after.",
				   arguments->items[0]);
	ret[0] = options->before;
	ret[1] = options->after;
	for (int side = 0; side < 2; side++)
		if (ret[side].count == 0)
			return log_failure(EXIT_USAGE, "%s needs %s too, with the runs of the other side.",
					   side_flags[!side], side_flags[side]);
	return 0;
}

static int compare_runs(const struct options *options, const word_vec sides[2], const argument_vec names[2])
{
	_cleanup_(comparison_clear) struct comparison comparison = { 0 };
	for (int side = 0; side < 2; side++) {
		comparison.labels[side] = sides[side].count == 1 ? sides[side].items[0] : NULL;
		vec_foreach(name, &names[side]) {
			int status = comparison_load(&comparison, options, side, *name);
			if (status != 0)
				return status;
		}
	}
	return comparison_report(&comparison, options);
}

int command_diff(struct options *options)
{
	word_vec sides[2];
	argument_vec names[2] = { 0 };
	bool has_only_folders = true;
	int status = find_sides(options, sides);
	for (int side = 0; side < 2 && status == 0; side++)
		status = list_runs(&sides[side], &names[side], &has_only_folders);
	if (status == 0 && result_folders_match(names, has_only_folders))
		status = result_folders_diff(options, names);
	else if (status == 0)
		status = compare_runs(options, sides, names);
	argument_vec_clear(&names[0]);
	argument_vec_clear(&names[1]);
	return status;
}
