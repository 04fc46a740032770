/* The "diff" command: loads the runs of two sides, each a trial, a file or a folder of files, and compares them. */

#include "client/commands/commands.h"
#include "client/commands/comparison.h"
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

/* A run that counted twice would make its side look steadier than it is. */
static int load_run(const struct options *options, struct comparison *comparison, int side, const char *name)
{
	_cleanup_vec_ byte_vec file = { 0 };
	int status = command_load(options, name, &file);
	if (status != 0)
		return status;
	vec_foreach(run, &comparison->runs[side])
		if (file.count > 0 && run->file.count == file.count &&
		    memcmp(run->file.items, file.items, file.count) == 0)
			return log_failure(EXIT_USAGE,
					   "%s and %s are the same run, which would hide the noise. Give it once.",
					   run->name, name);
	comparison_add(comparison, side, name, &file, (struct run_facts){ 0 });
	return 0;
}

/* A trial is often named after a directory, so one without profiles is taken for a folder only if it has a slash. */
static int load_word(const struct options *options, struct comparison *comparison, int side, const char *word)
{
	_cleanup_(argument_vec_clear) argument_vec paths = { 0 };
	bool is_folder = list_folder(word, &paths);
	if (is_folder && paths.count == 0 && strchr(word, '/'))
		return log_failure(
			EXIT_FAILURE,
			"the folder %s has no *" PROFILE_EXTENSION " file. Check the path, or name its files.", word);
	if (paths.count == 0)
		return load_run(options, comparison, side, word);
	vec_foreach(path, &paths) {
		int status = load_run(options, comparison, side, *path);
		if (status != 0)
			return status;
	}
	return 0;
}

/* Gives the words that name each side, which are borrowed from the options. Returns an exit status. */
static int find_sides(const struct options *options, word_vec ret[2])
{
	const word_vec *arguments = &options->arguments;
	if (!(options->given & OPTIONS_SIDES)) {
		if (arguments->count < 2)
			return log_failure(EXIT_USAGE,
					   "an argument is missing. Usage: hotasmctl diff BEFORE AFTER [FLAGS], "
					   "or --before A... --after B... [FLAGS]");
		for (int side = 0; side < 2; side++)
			ret[side] = (word_vec){ &arguments->items[side], 1 };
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

int command_diff(struct options *options)
{
	word_vec sides[2];
	int status = find_sides(options, sides);
	if (status != 0)
		return status;
	_cleanup_(comparison_clear) struct comparison comparison = { 0 };
	for (int side = 0; side < 2; side++) {
		comparison.labels[side] = sides[side].count == 1 ? sides[side].items[0] : NULL;
		vec_foreach(word, &sides[side]) {
			status = load_word(options, &comparison, side, *word);
			if (status != 0)
				return status;
		}
	}
	return comparison_report(&comparison, options);
}
