#include "client/analysis/source/own_warnings.h"

#include <sys/stat.h>

#include "client/analysis/scripts/script_runtime.h"
#include "client/analysis/source/library_paths.h"
#include "common/os/clock.h"
#include "common/text.h"

/* The share of samples above which time that no own line accounts for is explained. */
#define SHARE_THAT_MATTERS 0.10
/* A fresh checkout makes every file newer than the profile, and a few names are enough to show that. */
#define MAX_CHANGED_FILES 3

/* A file that has lines in the selected stacks, and is neither the user's nor evidently a library's. */
struct stranger {
	const struct source_place *place;
	uint64_t self_weight;
};

struct strangers {
	VEC(struct stranger) files; /* the most self time first */
	struct map index;           /* place -> 1 + index in `files`, or LIBRARY */
	bool has_any_line;          /* any file has lines, a library's too */
};

#define LIBRARY UINT64_MAX

static void strangers_clear(struct strangers *strangers)
{
	vec_free(&strangers->files);
	map_clear(&strangers->index);
}

/* A distribution's libraries name their sources by relative paths, so there the module has to tell. */
static bool is_library(const struct profile *profile, const struct profile_code *code, uint32_t frame,
		       const struct source_place *place)
{
	return place->status == SOURCE_LIBRARY || library_path_below(place->name, 0) ||
	       library_is_built_in(place->name) || library_path_below(profile_string(profile, code->path), 0) ||
	       library_is_jdk_package(profile_method(profile, profile_frame(profile, frame).method));
}

static void add_strangers(const struct own_lines *lines, uint32_t location, uint64_t self_weight, struct strangers *ret)
{
	const struct profile *profile = lines->tree->profile;
	for (uint32_t id = profile_location(profile, location).frame; id != 0; id = profile_frame(profile, id).parent) {
		if (profile_frame(profile, id).line == 0)
			continue;
		ret->has_any_line = true;
		const struct source_place *place = own_code_place(lines->own, id);
		if (place->status == SOURCE_OWN) {
			self_weight = 0;
			continue;
		}
		uint64_t found = map_get(&ret->index, (uintptr_t)place, 0);
		if (!found && is_library(profile, profile_code_at(profile, location), id, place)) {
			found = LIBRARY;
		} else if (!found) {
			vec_add(&ret->files, { place });
			found = ret->files.count;
		}
		map_put(&ret->index, (uintptr_t)place, 0, found);
		if (found != LIBRARY) {
			ret->files.items[found - 1].self_weight += self_weight;
			self_weight = 0;
		}
	}
}

static int compare_strangers(const void *a, const void *b)
{
	const struct stranger *x = a, *y = b;
	int order = COMPARE(y->self_weight, x->self_weight);
	return order ? order : strcmp(x->place->name, y->place->name);
}

static void find_strangers(const struct summary *summary, const struct own_lines *lines, struct strangers *ret)
{
	const struct call_tree *tree = lines->tree;
	for (uint32_t node = 1; node < summary->profile->stack_count; node++)
		if (tree->nodes[node].is_in_tree)
			add_strangers(lines, tree->nodes[node].location,
				      call_tree_self(tree, node)[summary->main_event].weight, ret);
	vec_sort(&ret->files, compare_strangers);
}

static const struct source_place *first_with(const struct strangers *strangers, enum source_status status)
{
	vec_foreach(file, &strangers->files)
		if (file->place->status == status)
			return file->place;
	return NULL;
}

static void warn_about_matches(const struct strangers *strangers, bool is_asked, warning_vec *warnings)
{
	const struct source_place *place = first_with(strangers, SOURCE_AMBIGUOUS);
	if (place) {
		_cleanup_free_ char *message = source_place_problem(place);
		warnings_add(warnings, "ambiguous-source", "%s", message);
	}
	place = first_with(strangers, SOURCE_DIFFERENT);
	if (place && is_asked) {
		_cleanup_free_ char *message = source_place_problem(place);
		warnings_add(warnings, "changed-source", "%s", message);
	}
}

static void warn_about_strangers(const struct summary *summary, const struct own_lines *lines,
				 const struct strangers *strangers, warning_vec *warnings)
{
	uint64_t weight = 0, total = summary->total.weight[summary->main_event];
	const struct source_place *example = NULL;
	vec_foreach(file, &strangers->files) {
		if (file->place->status != SOURCE_OUTSIDE && file->place->status != SOURCE_MISSING)
			continue;
		weight += file->self_weight;
		example = example ? example : file->place;
	}
	double share = total ? (double)weight / (double)total : 0;
	if (!example || (lines->lines.count > 0 && share <= SHARE_THAT_MATTERS))
		return;
	warnings_add(
		warnings, "no-own-files",
		"%.1f%% of the samples are in source files that are not under %s, such as %s. If they are yours, give "
		"the directory that holds them, or a copy of them, as --source-root.",
		100 * share, summary->view->source_roots.count ? "any --source-root" : "the current directory",
		example->name);
	size_t limit = source_search_limit_reached(own_code_search(lines->own));
	if (limit)
		warnings_add(warnings, "no-own-files",
			     "The search for source files stopped after %zu names. Give a narrower --source-root.",
			     limit);
}

/* A script needs no debug information. Where its frames are missing, another warning says why. */
static void warn_about_no_lines(const struct profile *profile, bool has_any_line, warning_vec *warnings)
{
	const char *fact = has_any_line ? "The only source lines in these samples are libraries'."
					: "These samples have no source lines.";
	bool has_script = script_runtime_is_in(profile, SCRIPT_V8) || script_runtime_is_in(profile, SCRIPT_CPYTHON);
	if (!has_script)
		warnings_add(warnings, "no-own-lines",
			     "%s Build your program with -g and record it again, or give its debug file as --symbols.",
			     fact);
	else if (has_any_line)
		warnings_add(warnings, "no-own-lines", "%s To study one of those, give its directory as --source-root.",
			     fact);
}

static void warn_about_recording(const struct summary *summary, const struct own_lines *lines,
				 const struct strangers *strangers, warning_vec *warnings)
{
	bool has_stacks = summary->profile->has_stacks;
	if (lines->lines.count == 0 && strangers->files.count == 0)
		warn_about_no_lines(summary->profile, strangers->has_any_line, warnings);
	double outside = 1 - totals_share(&lines->self, &summary->total, summary->main_event);
	if (!has_stacks && outside > SHARE_THAT_MATTERS)
		warnings_add(warnings, "no-own-callers",
			     "%.1f%% of the samples are outside your own lines. Record with --stacks to charge them to "
			     "the lines that made the calls.",
			     100 * outside);
}

static bool can_hold_code(struct cursor line, const char *comment)
{
	cursor_trim(&line);
	return line.left > 0 && !cursor_accept(&line, comment);
}

/* What shows for certain that a line is not the one that was compiled, or NULL. JavaScript has had a closer check, by
 * its columns. A Python module is entered at line 1, whatever stands there. */
static char *contradiction(const struct profile *profile, const struct own_line *own, const struct source_text *text)
{
	enum script_runtime runtime = script_runtime_of_function(profile, profile_code(profile, own->code));
	uint32_t line = own->line;
	if (runtime == SCRIPT_V8 || (runtime == SCRIPT_CPYTHON && line == 1))
		return NULL;
	if (line > text->lines.count)
		return xasprintf(
			"is not the file that was compiled: it ends at line %zu, and line %u has samples. Restore "
			"that version, or build and record again",
			text->lines.count, line);
	if (!can_hold_code(text->lines.items[line - 1], runtime == SCRIPT_CPYTHON ? "#" : "//"))
		return xasprintf("is not the file that was compiled: line %u has samples but no code. Restore that "
				 "version, or build and record again",
				 line);
	return NULL;
}

/* What the times of files suggest, or NULL. A copy's time says nothing about when the program was built. */
static char *suspicion(const struct profile *profile, const struct own_line *line, const struct source_text *text)
{
	struct stat status;
	const char *module = profile_string(profile, profile_code(profile, line->code)->path);
	if (text->written_unix_ns > profile->trial->started_unix_ns)
		return xstrdup("was written after the trial began, so its lines may not be the ones that ran");
	if (!line->place->is_by_tail && stat(module, &status) == 0 &&
	    text->written_unix_ns > timespec_ns(status.st_mtim))
		return xasprintf("was written after %s was built, so its lines may not be the ones that ran", module);
	return NULL;
}

static char *unreadable(const struct source_text *text)
{
	if (text->error == -EILSEQ)
		return xstrdup("is binary or UTF-16, so its lines are not shown. Save it as UTF-8");
	if (text->error == -EFBIG)
		return xasprintf("is larger than %d MiB, so its lines are not shown", (int)(MAX_SOURCE_BYTES / MIB));
	return xasprintf("cannot be read: %s", strerror(-text->error));
}

static void warn_about_text(const struct profile *profile, const struct own_lines *lines, struct source_files *files,
			    warning_vec *warnings)
{
	_cleanup_(map_clear) struct map settled = { 0 };
	size_t count = 0;
	/* The first round looks for proof in every line, and the second at the times of the files that are left. */
	for (int round = 0; round < 2; round++) {
		vec_foreach(line, &lines->lines) {
			const struct source_text *text = source_files_text(files, line->place);
			if (map_get(&settled, (uintptr_t)text, 0))
				continue;
			_cleanup_free_ char *problem = NULL;
			if (round == 1)
				problem = suspicion(profile, line, text);
			else
				problem = text->error ? unreadable(text) : contradiction(profile, line, text);
			map_put(&settled, (uintptr_t)text, 0, problem || round == 1);
			if (!problem || count++ >= MAX_CHANGED_FILES)
				continue;
			_cleanup_free_ char *path = text_sanitize(line->place->path);
			warnings_add(warnings, "changed-source", "%s %s.", path, problem);
		}
	}
	if (count > MAX_CHANGED_FILES)
		warnings_add(warnings, "changed-source",
			     "%zu more of your files may not be the ones that were compiled.",
			     count - MAX_CHANGED_FILES);
}

void own_warnings_find(const struct summary *summary, const struct own_lines *lines, struct source_files *files,
		       warning_vec *warnings)
{
	if (summary_samples(summary) == 0)
		return;
	_cleanup_(strangers_clear) struct strangers strangers = { 0 };
	find_strangers(summary, lines, &strangers);
	warn_about_matches(&strangers, files != NULL, warnings);
	if (!files)
		return;
	warn_about_strangers(summary, lines, &strangers, warnings);
	warn_about_recording(summary, lines, &strangers, warnings);
	warn_about_text(summary->profile, lines, files, warnings);
}
