#include "client/analysis/scripts/original_lines.h"

#include <limits.h>
#include <sys/stat.h>

#include "client/analysis/names/script_place.h"
#include "client/analysis/scripts/script_text.h"
#include "client/analysis/scripts/source_map.h"
#include "client/analysis/source/source_search.h"
#include "client/analysis/source/url.h"
#include "common/os/clock.h"
#include "common/script_names.h"
#include "common/string_table.h"

/* A script is not the one that ran if more than one in so many of its positions fit no token. */
#define MISFITS_ONE_IN 10
/* Files of one build, or of one copy, are written within this time of each other. */
#define SAME_BUILD_NS (2 * NS_PER_S)
/* A rebuilt project has the same problem in every file. */
#define MAX_WARNINGS 3

/* Where a frame is, or where a function starts, in a script. */
struct position {
	uint32_t file, line, column;
	uint32_t frame, method; /* one of them is 0 */
	uint32_t new_path;      /* in plan.paths; 0 if it stays */
	uint32_t new_line, new_column;
	bool is_misfit;
};

/* What is to change in one profile. Nothing does until all the profiles have been looked at. */
struct plan {
	struct profile *profile;
	bool is_source_shown;
	struct source_search *search;
	VEC(struct position) positions; /* sorted */
	struct string_table paths;
	size_t problems;
	bool has_outdated_map;
};

struct script {
	struct source_place place;
	struct position *first, *end;
	byte_vec text;
	uint64_t written_unix_ns;
	char *map_path; /* the script's own, for an inline map; NULL if it has none */
	byte_vec map_text;
	uint64_t map_written_unix_ns;
};

static void script_clear(struct script *script)
{
	free(script->place.path);
	free(script->place.rival);
	free(script->map_path);
	vec_free(&script->text);
	vec_free(&script->map_text);
}

#define warn(plan, ...) \
	((plan)->problems++ < MAX_WARNINGS ? profile_add_warning((plan)->profile, __VA_ARGS__) : (void)0)

static int compare_positions(const void *a, const void *b)
{
	const struct position *x = a, *y = b;
	if (x->file != y->file)
		return COMPARE(x->file, y->file);
	return x->line != y->line ? COMPARE(x->line, y->line) : COMPARE(x->column, y->column);
}

static void add_function_start(struct plan *plan, struct profile_frame frame)
{
	const struct profile *profile = plan->profile;
	const char *signature = profile_method_signature(profile, frame.method);
	struct script_place place;
	if (strnlen(signature, PATH_MAX) == PATH_MAX || !script_place_parse(signature, &place))
		return;
	_cleanup_free_ char *path = cursor_dup(place.path);
	if (streq(path, profile_string(profile, frame.file)) &&
	    !script_is_top_level(profile_method_name(profile, frame.method), signature))
		vec_add(&plan->positions, { frame.file, place.line, place.column, .method = frame.method });
}

static void find_positions(struct plan *plan)
{
	const struct profile *profile = plan->profile;
	_cleanup_(map_clear) struct map seen = { 0 };
	for (uint32_t id = 1; id < profile->frame_count; id++) {
		if (!script_column_is_encoded(profile->data->frame_bytecodes[id]))
			continue;
		struct profile_frame frame = profile_frame(profile, id);
		vec_add(&plan->positions, { frame.file, frame.line, script_column_decode(frame.bytecode_index), id });
		if (frame.method && !map_get(&seen, frame.method, 0))
			add_function_start(plan, frame);
		map_put(&seen, frame.method, 0, true);
	}
	vec_sort(&plan->positions, compare_positions);
}

static bool fits_positions(struct script *script)
{
	struct cursor text = cursor_of(script->text.items, script->text.count);
	bool has_mark = cursor_accept(&text, "\xef\xbb\xbf");
	struct script_reader reader = script_reader_of(text);
	size_t tried = 0, misfits = 0;
	for (struct position *at = script->first; at < script->end; at++) {
		/* Node counts a byte order mark as a column in one kind of module, and not in the other. */
		if (has_mark && at->line == 1)
			at->column = 0;
		/* Every script starts at 1:1, whatever stands there. */
		if (at->line == 0 || at->column == 0 || (at->line == 1 && at->column == 1))
			continue;
		at->is_misfit = !script_reader_has_boundary(&reader, at->line, at->column);
		misfits += at->is_misfit;
		tried++;
	}
	return misfits * MISFITS_ONE_IN <= tried;
}

/* A bundler may write a map that the script does not name. So does an earlier build leave one behind. */
static void read_unnamed_map(const struct plan *plan, struct script *script)
{
	_cleanup_free_ char *path = xasprintf("%s.map", script->place.path);
	int r = source_roots_read(source_search_roots(plan->search), path, &script->map_text,
				  &script->map_written_unix_ns);
	if (r >= 0 && script->map_written_unix_ns + SAME_BUILD_NS >= script->written_unix_ns)
		script->map_path = take_ptr(path);
}

static void read_map(struct plan *plan, struct script *script)
{
	const char *name = script->place.path;
	_cleanup_free_ char *url = script_text_map_url(cursor_of(script->text.items, script->text.count));
	if (!url) {
		read_unnamed_map(plan, script);
		return;
	}
	if (starts_with(url, "data:")) {
		script->map_written_unix_ns = script->written_unix_ns;
		if (script_data_url_decode(url, &script->map_text) < 0)
			warn(plan, "source-map", "The source map in %s is a damaged data: URL. Build it again.", name);
		else
			script->map_path = xstrdup(name);
		return;
	}
	_cleanup_free_ char *path = url_resolve(name, url);
	int r = source_roots_read(source_search_roots(plan->search), path, &script->map_text,
				  &script->map_written_unix_ns);
	if (r >= 0)
		script->map_path = take_ptr(path);
	else if (r == -EFBIG)
		warn(plan, "source-map",
		     "%s is larger than %d MiB, so %s keeps its own lines. Build it without sourcesContent.", path,
		     (int)(MAX_SOURCE_BYTES / MIB), name);
	else if (plan->is_source_shown)
		warn(plan, "source-map",
		     "%s keeps its own lines, since its source map, %s, cannot be read under the current directory or "
		     "a --source-root. Put it there.",
		     name, path);
}

/* The time of a copy says nothing about when it was edited. */
static void check_source_time(struct plan *plan, const struct script *script, const char *path)
{
	struct stat status;
	if (!plan->is_source_shown || script->place.is_by_tail)
		return;
	_cleanup_close_ int fd = source_roots_open(source_search_roots(plan->search), path);
	if (fd >= 0 && fstat(fd, &status) == 0 &&
	    timespec_ns(status.st_mtim) > script->map_written_unix_ns + SAME_BUILD_NS)
		warn(plan, "changed-source",
		     "%s was written after %s was built, so its lines may not be the ones that ran.", path,
		     script->place.path);
}

/* Returns an id in plan->paths, or 0 for a name that can be no file's. */
static uint32_t add_source(struct plan *plan, const struct script *script, const struct original_line *original)
{
	size_t root_length = strnlen(original->root, PATH_MAX);
	if (root_length + strnlen(original->name, PATH_MAX) >= PATH_MAX || !original->name[0])
		return 0;
	bool needs_slash = root_length > 0 && original->root[root_length - 1] != '/';
	_cleanup_free_ char *reference = xasprintf("%s%s%s", original->root, needs_slash ? "/" : "", original->name);
	_cleanup_free_ char *path = url_resolve(script->map_path, reference);
	check_source_time(plan, script, path);
	return string_table_add(&plan->paths, path);
}

static void follow_map(struct plan *plan, struct script *script)
{
	struct failure failure;
	_cleanup_(source_map_freep) struct source_map *map = NULL;
	if (source_map_parse(cursor_of(script->map_text.items, script->map_text.count), &map, &failure) < 0) {
		warn(plan, "source-map", "The source map in %s was not used: %s. Build it again.", script->map_path,
		     failure.message);
		return;
	}
	_cleanup_(map_clear) struct map paths = { 0 }; /* source -> 1 + its id in plan->paths */
	for (struct position *at = script->first; at < script->end; at++) {
		struct original_line original;
		if (at->is_misfit || !source_map_find(map, at->line, at->column, &original))
			continue;
		if (!map_get(&paths, original.source, 0))
			map_put(&paths, original.source, 0, 1 + (uint64_t)add_source(plan, script, &original));
		at->new_path = (uint32_t)map_get(&paths, original.source, 0) - 1;
		at->new_line = original.line;
		at->new_column = original.column;
	}
}

static bool needs_compiling(const char *path)
{
	static const char *const suffixes[] = { ".ts", ".mts", ".cts", ".tsx", ".jsx" };
	for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++)
		if (ends_with(path, suffixes[i]))
			return true;
	return false;
}

/* A loader such as tsx runs its output under the name of the source, of which the profile's lines then are not. */
static void disown(struct plan *plan, struct script *script)
{
	_cleanup_free_ char *name = xasprintf("%s (as run)", script->place.name);
	uint32_t path = string_table_add(&plan->paths, name);
	for (struct position *at = script->first; at < script->end; at++) {
		at->new_path = at->frame ? path : 0;
		at->new_line = at->line;
	}
	warn(plan, "changed-source",
	     "%s is not the text that ran: it was edited since, or a loader such as tsx or ts-node compiled it in "
	     "memory. For its lines, compile it to a file with a source map, and run that.",
	     script->place.path);
}

static void plan_script(struct plan *plan, struct position *first, struct position *end)
{
	_cleanup_(script_clear) struct script script = { source_search_find(plan->search, first->file, NULL), first,
							 end };
	if (script.place.status != SOURCE_OWN)
		return;
	const struct source_roots *roots = source_search_roots(plan->search);
	if (source_roots_read(roots, script.place.path, &script.text, &script.written_unix_ns) < 0)
		return;
	bool fits = fits_positions(&script);
	read_map(plan, &script);
	if (fits && script.map_path) {
		follow_map(plan, &script);
	} else if (!fits && script.map_path) {
		plan->has_outdated_map = true;
		warn(plan, "source-map",
		     "%s is not the text that ran, so its source map was not used, and the lines are those of the "
		     "JavaScript. Give the build that ran as --source-root, or record again.",
		     script.place.path);
	} else if (!fits && needs_compiling(script.place.path)) {
		disown(plan, &script);
	} else if (!fits && plan->is_source_shown) {
		warn(plan, "changed-source",
		     "%s is not the text that ran: it was edited since, or a loader changed it in memory. Restore that "
		     "version, or record again.",
		     script.place.path);
	}
}

static void make_plan(struct plan *plan, const struct view *view)
{
	find_positions(plan);
	if (plan->positions.count == 0)
		return;
	plan->search = source_search_new(plan->profile, view);
	struct position *first = plan->positions.items, *last = first + plan->positions.count;
	for (struct position *end = first; first < last; first = end) {
		while (end < last && end->file == first->file)
			end++;
		plan_script(plan, first, end);
	}
	/* The search counts on the profile's strings staying as they are. */
	source_search_free(take_ptr(plan->search));
	if (plan->problems > MAX_WARNINGS)
		profile_add_warning(plan->profile, "source-map", "%zu more warnings about scripts are left out.",
				    plan->problems - MAX_WARNINGS);
}

static void carry_out(const struct plan *plan)
{
	struct profile *profile = plan->profile;
	if (string_table_count(&plan->paths) == 1)
		return;
	_cleanup_free_ uint32_t *files = xcalloc(string_table_count(&plan->paths), sizeof(*files));
	for (uint32_t id = 1; id < string_table_count(&plan->paths); id++)
		files[id] = profile_add_string(profile, string_table_get(&plan->paths, id));
	vec_foreach(at, &plan->positions) {
		if (at->new_path && at->frame) {
			profile->data->frame_files[at->frame] = files[at->new_path];
			profile->data->frame_lines[at->frame] = at->new_line;
			profile->data->frame_bytecodes[at->frame] = script_column_encode(at->new_column);
		} else if (at->new_path) {
			_cleanup_free_ char *place =
				xasprintf(" %s:%u:%u", string_table_get(&plan->paths, at->new_path), at->new_line,
					  at->new_column);
			profile->data->method_signatures[at->method] = profile_add_string(profile, place);
		}
	}
	profile_name_methods(profile);
}

void original_lines_apply(struct profile *const *profiles, size_t count, const struct view *view)
{
	_cleanup_free_ struct plan *plans = xcalloc(count, sizeof(*plans));
	bool has_outdated_map = false;
	for (size_t i = 0; i < count; i++) {
		plans[i] = (struct plan){ profiles[i], view->with_source || (view->sections & SECTION_SOURCE) };
		make_plan(&plans[i], view);
		has_outdated_map |= plans[i].has_outdated_map;
	}
	for (size_t i = 0; i < count; i++) {
		if (count == 1 || !has_outdated_map)
			carry_out(&plans[i]);
		vec_free(&plans[i].positions);
		string_table_clear(&plans[i].paths);
	}
}
