#include "client/analysis/source/source_search.h"

#include <limits.h>
#include <sys/stat.h>

#include "client/analysis/source/library_paths.h"
#include "client/analysis/source/source_evidence.h"
#include "client/analysis/source/source_index.h"
#include "client/analysis/source/url.h"
#include "common/text.h"

/* How many names a walk of the roots may see. Any report may be run in a huge directory, so one that was not asked for
 * source spends only a few milliseconds on it. One that was may spend about a second. */
#define MAX_ENTRIES_UNASKED 5000
#define MAX_ENTRIES_ASKED 500000
/* How many namesakes of one file are read, the likeliest first. A Rust workspace has a src/lib.rs in every crate. */
#define MAX_NAMESAKES_READ 64
/* A tail of this many names is seldom shared by chance, unlike "src/lib.rs". */
#define CONVINCING_TAIL 3

struct source_search {
	const struct profile *profile;
	struct source_roots *roots;
	size_t max_entries;
	struct source_index *index;       /* made when first needed */
	struct source_evidence *evidence; /* likewise */
};

struct wanted {
	uint32_t file;
	const char *package;
	const char *path;
};

struct candidate {
	const char *path;
	size_t shared;    /* how many names end both its path and the wanted one */
	bool is_whole;    /* those are all the names of the wanted path */
	bool is_anchored; /* those are all its names below its root, as when the root is a copy of the build's directory
			   */
};

struct source_search *source_search_new(const struct profile *profile, const struct view *view)
{
	struct source_search *search = xcalloc(1, sizeof(*search));
	bool is_asked = view->source_roots.count > 0 || view->with_source || (view->sections & SECTION_SOURCE);
	search->profile = profile;
	search->roots = source_roots_new(&view->source_roots);
	search->max_entries = is_asked ? MAX_ENTRIES_ASKED : MAX_ENTRIES_UNASKED;
	return search;
}

void source_search_free(struct source_search *search)
{
	if (!search)
		return;
	source_evidence_free(search->evidence);
	source_index_free(search->index);
	source_roots_free(search->roots);
	free(search);
}

static struct candidate candidate_of(const struct source_search *search, const char *wanted, const char *path)
{
	struct candidate candidate = { path };
	size_t root_length = source_roots_prefix(search->roots, path);
	for (size_t w = strlen(wanted), p = strlen(path); w > 0 && p > 0 && wanted[w - 1] == path[p - 1]; w--, p--) {
		if (wanted[w - 1] != '/')
			continue;
		candidate.shared++;
		candidate.is_whole = w == 1;
		candidate.is_anchored |= p == root_length;
	}
	return candidate;
}

static int compare_fit(const struct candidate *a, const struct candidate *b)
{
	return a->shared != b->shared ? COMPARE(b->shared, a->shared) : COMPARE(b->is_anchored, a->is_anchored);
}

static int compare_candidates(const void *a, const void *b)
{
	const struct candidate *x = a, *y = b;
	int order = compare_fit(x, y);
	return order ? order : strcmp(x->path, y->path);
}

static bool text_fits(struct source_search *search, const struct wanted *wanted, const struct candidate *candidate)
{
	if (wanted->package && wanted->package[0] && candidate->is_whole)
		return true;
	_cleanup_vec_ byte_vec bytes = { 0 };
	if (source_roots_read(search->roots, candidate->path, &bytes, NULL) < 0)
		return false;
	const char *text = (const char *)bytes.items;
	/* UTF-16 gives no evidence. It is let through on its path alone, so that its reader can say what is wrong. */
	if (strlen(text) < bytes.count)
		return candidate->is_whole || candidate->is_anchored;
	if (wanted->package)
		return source_evidence_declares_package(text, wanted->package);
	if (!search->evidence)
		search->evidence = source_evidence_new(search->profile);
	bool is_strict = !candidate->is_whole && candidate->shared < CONVINCING_TAIL;
	return source_evidence_fits(search->evidence, wanted->file, text, is_strict);
}

static void set_place(struct source_place *place, enum source_status status, const char *path)
{
	free(place->path);
	place->status = status;
	place->path = xstrdup(path);
}

/* Tries a relative path in each root, and a Java class's in each usual layout too. That needs no walk. */
static bool find_in_place(struct source_search *search, const struct wanted *wanted, struct source_place *place)
{
	static const char *const layouts[] = {
		"", "src/main/java/", "src/jmh/java/", "src/test/java/", "src/main/kotlin/", "src/main/scala/", "src/"
	};
	for (size_t i = 0; i < (wanted->package ? ARRAY_SIZE(layouts) : 1); i++) {
		_cleanup_free_ char *path = xasprintf("%s%s", layouts[i], wanted->path), *real_path = NULL;
		int r = source_roots_find(search->roots, path, &real_path);
		if (r == -EXDEV)
			place->status = SOURCE_OUTSIDE;
		if (r < 0)
			continue;
		if (path[0] != '/' && !text_fits(search, wanted, &(struct candidate){ real_path, .is_whole = true }))
			continue;
		bool is_library = library_path_below(real_path, source_roots_prefix(search->roots, real_path));
		set_place(place, is_library ? SOURCE_LIBRARY : SOURCE_OWN, real_path);
		return true;
	}
	return false;
}

static bool have_same_size(const char *a, const char *b)
{
	struct stat first, second;
	return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_size == second.st_size;
}

static void find_by_tail(struct source_search *search, const struct wanted *wanted, struct source_place *place)
{
	_cleanup_free_ char *tail = url_remove_dots(wanted->path);
	if (library_path_below(tail, 0) && !wanted->package)
		return;
	if (!search->index)
		search->index = source_index_new(search->roots, search->max_entries);
	_cleanup_vec_ word_vec paths = { 0 };
	source_index_find(search->index, base_name(tail), &paths);
	/* A file that exists outside the roots is another project's, unless a root has a copy of it. */
	bool must_be_copy = place->status == SOURCE_OUTSIDE && wanted->path[0] == '/';
	_cleanup_vec_ VEC(struct candidate) candidates = { 0 };
	vec_foreach(path, &paths)
		if (!must_be_copy || have_same_size(*path, wanted->path))
			vec_add(&candidates, candidate_of(search, tail, *path));
	vec_sort(&candidates, compare_candidates);

	const struct candidate *best = NULL;
	for (size_t i = 0; i < MIN(candidates.count, MAX_NAMESAKES_READ); i++) {
		const struct candidate *candidate = &candidates.items[i];
		if (best && compare_fit(best, candidate) != 0)
			break;
		if (!text_fits(search, wanted, candidate))
			continue;
		if (best) {
			place->status = SOURCE_AMBIGUOUS;
			place->rival = xstrdup(candidate->path);
			return;
		}
		best = candidate;
		set_place(place, SOURCE_OWN, best->path);
		place->is_by_tail = true;
	}
	if (!best && candidates.count > 0 && !wanted->package)
		set_place(place, SOURCE_DIFFERENT, candidates.items[0].path);
}

struct source_place source_search_find(struct source_search *search, uint32_t file, const char *package)
{
	const char *name = profile_string(search->profile, file);
	struct source_place place = { SOURCE_MISSING, name };
	if (name[0] == '\0' || strlen(name) >= PATH_MAX)
		return place;
	if (library_is_built_in(name))
		return place;
	_cleanup_free_ char *local_name = url_file_path(name);
	/* A class file records only the last name of its source, so the directory comes from the package. */
	_cleanup_free_ char *path = xasprintf("%s%s", package ? package : "", local_name);
	for (size_t i = 0; package && package[i]; i++)
		if (path[i] == '.')
			path[i] = '/';

	struct wanted wanted = { file, package, path };
	if (find_in_place(search, &wanted, &place))
		return place;
	/* Every Java profile has the JDK's classes, which are not worth a walk that nobody asked for. */
	if (!package || !library_is_jdk_package(package) || search->max_entries == MAX_ENTRIES_ASKED)
		find_by_tail(search, &wanted, &place);
	return place;
}

char *source_place_problem(const struct source_place *place)
{
	_cleanup_free_ char *message = NULL;
	if (place->status == SOURCE_AMBIGUOUS)
		message = xasprintf(
			"%s is ambiguous: it could be %s or %s, so it was left out. Give a --source-root that "
			"holds only the right one.",
			place->name, place->path, place->rival);
	else
		message = xasprintf(
			"%s was left out: %s has its name, but lacks its functions or lines, so it is not the "
			"file that was compiled. Give the directory of that one as --source-root.",
			place->name, place->path);
	return text_sanitize(message);
}

const struct source_roots *source_search_roots(const struct source_search *search)
{
	return search->roots;
}

size_t source_search_limit_reached(const struct source_search *search)
{
	return search->index && source_index_is_partial(search->index) ? search->max_entries : 0;
}
