#include "client/commands/jmh/result_folders.h"

#include "client/commands/commands.h"
#include "client/commands/comparison.h"
#include "client/commands/output.h"
#include "client/render/diff/benchmarks_report.h"
#include "common/text.h"

struct fork_file {
	const char *path;
	char *benchmark; /* sanitized; NULL for a profile that the plugin did not name */
	int side;
};

typedef VEC(struct fork_file) fork_file_vec;

static void fork_files_clear(fork_file_vec *files)
{
	vec_foreach(file, files)
		free(file->benchmark);
	vec_free(files);
}

/* What comes before "-forkN.hotasm" in a file's name, or NULL. The caller frees it. */
static char *benchmark_of(const char *path)
{
	const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path, *dash = strrchr(name, '-');
	if (!dash || dash == name)
		return NULL;
	uint64_t number;
	struct cursor rest = cursor_of_text(dash);
	if (!cursor_accept(&rest, "-fork") || cursor_decimal(&rest, &number) < 0)
		return NULL;
	if (!cursor_accept(&rest, ".hotasm") || rest.left > 0)
		return NULL;
	_cleanup_free_ char *benchmark = xstrndup(name, (size_t)(dash - name));
	return text_sanitize(benchmark);
}

/* By benchmark, then side, then fork. The files of no benchmark come first. */
static int compare_files(const void *left, const void *right)
{
	const struct fork_file *a = left, *b = right;
	int order = strverscmp(a->benchmark ? a->benchmark : "", b->benchmark ? b->benchmark : "");
	if (order != 0)
		return order;
	return a->side != b->side ? a->side - b->side : strverscmp(a->path, b->path);
}

static void sort_files(const argument_vec names[2], fork_file_vec *files)
{
	for (int side = 0; side < 2; side++)
		vec_foreach(name, &names[side])
			vec_add(files, { .path = *name, .benchmark = benchmark_of(*name), .side = side });
	vec_sort(files, compare_files);
}

bool result_folders_match(const argument_vec names[2], bool are_folders)
{
	_cleanup_(fork_files_clear) fork_file_vec files = { 0 };
	sort_files(names, &files);
	const char *first[2] = { NULL, NULL };
	vec_foreach(file, &files) {
		if (!first[file->side])
			first[file->side] = file->benchmark;
		else if (!streq(first[file->side], file->benchmark))
			return true;
	}
	return are_folders && first[0] && first[1];
}

/* Makes a benchmark of each stretch of files that share a name. It borrows the name. */
static void find_benchmarks(const fork_file_vec *files, benchmark_diff_vec *benchmarks)
{
	struct benchmark_diff *benchmark = NULL;
	vec_foreach(file, files) {
		if (!file->benchmark) {
			_cleanup_free_ char *path = text_sanitize(file->path);
			log_warning("%s is left out, since its name is not that of a benchmark's fork.", path);
			continue;
		}
		if (!benchmark || !streq(benchmark->name, file->benchmark))
			benchmark = vec_add(benchmarks, (struct benchmark_diff){ .name = file->benchmark });
		benchmark->forks[file->side]++;
	}
}

static void benchmarks_clear(benchmark_diff_vec *benchmarks)
{
	vec_foreach(benchmark, benchmarks)
		free(benchmark->report);
	vec_free(benchmarks);
}

static int load_forks(const struct options *options, const struct fork_file *files,
		      const struct benchmark_diff *benchmark, struct comparison *comparison)
{
	int status = 0;
	for (size_t i = 0; i < benchmark->forks[0] + benchmark->forks[1] && status == 0; i++)
		status = comparison_load(comparison, options, files[i].side, files[i].path);
	return status;
}

/* Compares the forks of one benchmark, and keeps the report in it. Only these forks are in memory meanwhile. */
static int compare_forks(const struct options *options, const struct fork_file *files, struct benchmark_diff *benchmark)
{
	_cleanup_(comparison_clear) struct comparison comparison = { 0 };
	int status = load_forks(options, files, benchmark, &comparison);
	if (status != 0)
		return status;
	size_t size;
	FILE *stream = open_memstream(&benchmark->report, &size);
	if (!stream)
		_exit(EXIT_NO_MEMORY);
	status = comparison_print(&comparison, options, stream, &benchmark->cost, &benchmark->is_time);
	if (fclose(stream) != 0)
		_exit(EXIT_NO_MEMORY);
	if (size == 0)
		free(take_ptr(benchmark->report));
	return status;
}

static int compare_benchmarks(const struct options *options, const fork_file_vec *files, benchmark_diff_vec *benchmarks)
{
	int status = EXIT_SUCCESS;
	size_t next = vec_partition_point(files, !it->benchmark);
	vec_foreach(benchmark, benchmarks) {
		const struct fork_file *forks = &files->items[next];
		next += benchmark->forks[0] + benchmark->forks[1];
		if (!benchmark_is_matched(benchmark))
			continue;
		int own = compare_forks(options, forks, benchmark);
		benchmark->fails_gate = own == EXIT_GATE;
		if (own != EXIT_SUCCESS)
			log_error("%s %s.", benchmark->name,
				  benchmark->fails_gate ? "fails the gate" : "could not be compared");
		if (benchmark->fails_gate || status == EXIT_SUCCESS)
			status = own;
	}
	return status;
}

static int check_matches(const struct options *options, const benchmark_diff_vec *benchmarks)
{
	const char *examples[2] = { NULL, NULL };
	size_t matched = 0;
	vec_foreach(benchmark, benchmarks) {
		matched += benchmark_is_matched(benchmark);
		for (int side = 0; side < 2; side++)
			if (benchmark->forks[side] > 0)
				examples[side] = benchmark->name;
	}
	for (int side = 0; side < 2; side++)
		if (!examples[side])
			return log_failure(
				EXIT_FAILURE,
				"%s has several JMH benchmarks, but %s has no profile named BENCHMARK-forkN.hotasm. "
				"Give two result folders, or the files of one benchmark.",
				side ? "before" : "after", side ? "after" : "before");
	if (matched == 0)
		return log_failure(EXIT_FAILURE,
				   "no benchmark is on both sides: before has %s, for example, and after has %s. To "
				   "compare two of different names, give their files to --before and --after.",
				   examples[0], examples[1]);
	if (matched > 1 && options->view.operations)
		return log_failure(EXIT_USAGE, "--operations cannot be right for %zu benchmarks at once. Leave it out.",
				   matched);
	return 0;
}

/* A page is of one comparison, so the sides must have just one benchmark in common. They have at least one. */
static int write_page(const struct options *options, const fork_file_vec *files, const benchmark_diff_vec *benchmarks)
{
	const struct benchmark_diff *chosen = NULL;
	vec_foreach(benchmark, benchmarks) {
		if (!benchmark_is_matched(benchmark))
			continue;
		if (chosen)
			return log_failure(
				EXIT_USAGE,
				"a page shows one benchmark, and the two sides have several. Give the forks of "
				"one, as in --before OLD/%s-fork*.hotasm --after NEW/%s-fork*.hotasm, or use "
				"--format text or markdown for all.",
				chosen->name, chosen->name);
		chosen = benchmark;
	}
	assert(chosen);
	vec_foreach(benchmark, benchmarks)
		if (benchmark != chosen)
			log_warning("%s is left out, since it is on one side only.", benchmark->name);
	const struct fork_file *forks = files->items;
	while (forks->benchmark != chosen->name)
		forks++;
	_cleanup_(comparison_clear) struct comparison comparison = { .labels = { chosen->name, chosen->name } };
	return load_forks(options, forks, chosen, &comparison) ?: comparison_report(&comparison, options);
}

int result_folders_diff(const struct options *options, const argument_vec names[2])
{
	_cleanup_(fork_files_clear) fork_file_vec files = { 0 };
	_cleanup_(benchmarks_clear) benchmark_diff_vec benchmarks = { 0 };
	sort_files(names, &files);
	find_benchmarks(&files, &benchmarks);
	int status = check_matches(options, &benchmarks);
	if (status != 0)
		return status;
	if (options->view.format == FORMAT_HTML)
		return write_page(options, &files, &benchmarks);

	struct output output;
	struct options fitted = *options; /* to the terminal's width and colours */
	if (output_open_report(&output, options, &fitted.view) != 0)
		return EXIT_FAILURE;
	status = compare_benchmarks(&fitted, &files, &benchmarks);
	benchmarks_report_print(&benchmarks, &fitted.view, output.stream);
	return output_close(&output) != 0 ? EXIT_FAILURE : status;
}
