#include "client/render/diff/benchmarks_report.h"

#include "client/render/diff/markdown.h"
#include "client/render/diff/units.h"
#include "client/render/json.h"
#include "client/render/text_page.h"
#include "common/text.h"

/* GitHub refuses a comment of more than 65,536 characters. This leaves room for a line that a CI job adds. */
#define MAX_COMMENT_BYTES 64000
#define MAX_NAME_BYTES 255  /* that of a file */
#define MAX_WORDS_BYTES 120 /* of a row or a heading, apart from its name */

/* Why a benchmark has no diff: a key in the JSON, and the words for people. */
static const struct absence {
	const char *key, *words;
} absences[] = {
	{ "only_before", "only before" },
	{ "only_after", "only after" },
	{ "not_compared", "not compared" },
};

static const struct absence *absence_of(const struct benchmark_diff *benchmark)
{
	return &absences[benchmark_is_matched(benchmark) ? 2 : benchmark->forks[1] > 0];
}

/* Continues an object with a benchmark's members, and ends it. The diff is copied as text, since it can be large. */
static void print_json_members(const struct benchmark_diff *benchmark, FILE *out)
{
	json_write(json_pack("{ss sb}", "benchmark", benchmark->name, "fails_gate", benchmark->fails_gate), JSON_EMBED,
		   out);
	fputc(',', out);
	fwrite(benchmark->report + strlen("{"), 1, strlen(benchmark->report) - strlen("{\n"), out);
}

static void print_json(const benchmark_diff_vec *benchmarks, FILE *out)
{
	json_t *absent = json_object();
	for (size_t i = 0; i < ARRAY_SIZE(absences); i++)
		json_object_set_new(absent, absences[i].key, json_array());
	const struct benchmark_diff *last = NULL;
	size_t count = 0;
	fputs("{\"benchmarks\":[", out);
	vec_foreach(benchmark, benchmarks) {
		if (!benchmark->report) {
			json_array_append_new(json_object_get(absent, absence_of(benchmark)->key),
					      json_string(benchmark->name));
			continue;
		}
		fputs(count++ > 0 ? ",{" : "{", out);
		print_json_members(benchmark, out);
		last = benchmark;
	}
	fputs("],", out);
	json_write(absent, JSON_EMBED, out);
	fputc(',', out);
	/* With one benchmark the document is also its diff, for scripts that read the diff of two files. */
	if (count == 1)
		print_json_members(last, out);
	else
		fprintf(out, "\"format\":%d}", JSON_FORMAT_VERSION);
	fputc('\n', out);
}

enum {
	CELL_BEFORE,
	CELL_AFTER,
	CELL_RATIO,
	CELL_INTERVAL,
	CELL_COUNT
};

/* A benchmark's row of the table. A figure that is not known is "-". */
struct row {
	char *cells[CELL_COUNT];
	const char *verdict;
};

static const char *verdict_of(const struct benchmark_diff *benchmark)
{
	enum verdict verdict = ratio_verdict(&benchmark->cost);
	if (!benchmark->report)
		return absence_of(benchmark)->words;
	if (benchmark->fails_gate)
		return "FAILS THE GATE";
	if (verdict == VERDICT_UNKNOWN)
		return "shares only";
	if (!benchmark->cost.has_interval)
		return "noise unknown";
	if (verdict == VERDICT_SAME)
		return "within the noise";
	return verdict == VERDICT_SLOWER ? "costlier" : "cheaper";
}

static struct row row_make(const struct benchmark_diff *benchmark)
{
	const struct ratio *cost = &benchmark->cost;
	struct row row = { .verdict = verdict_of(benchmark) };
	if (cost->ratio > 0) {
		row.cells[CELL_BEFORE] = units_amount(cost->values[0], benchmark->is_time);
		row.cells[CELL_AFTER] = units_amount(cost->values[1], benchmark->is_time);
		row.cells[CELL_RATIO] = units_ratio(cost->ratio);
	}
	if (cost->has_interval)
		row.cells[CELL_INTERVAL] = units_interval(cost->low, cost->high);
	for (int i = 0; i < CELL_COUNT; i++)
		row.cells[i] = row.cells[i] ?: xstrdup("-");
	return row;
}

static void row_clear(struct row *row)
{
	for (int i = 0; i < CELL_COUNT; i++)
		free(row->cells[i]);
}

static void print_text_row(const char *const cells[CELL_COUNT], const char *verdict, const char *name, FILE *out)
{
	static const int widths[CELL_COUNT] = { 9, 9, 6, 14 };
	for (int i = 0; i < CELL_COUNT; i++)
		fprintf(out, "%*s%s  ", MAX(widths[i] - (int)text_width(cells[i]), 0), "", cells[i]);
	fprintf(out, "%-16s  %s\n", verdict, name);
}

static void print_text(const benchmark_diff_vec *benchmarks, const struct view *view, FILE *out)
{
	print_text_row((const char *[]){ "before", "after", "ratio", "95% interval" }, "verdict", "benchmark", out);
	vec_foreach(benchmark, benchmarks) {
		_cleanup_(row_clear) struct row row = row_make(benchmark);
		print_text_row((const char *const *)row.cells, row.verdict, benchmark->name, out);
	}
	const char *bold = view->has_colour ? "\033[" STYLE_BOLD "m" : "", *plain = view->has_colour ? "\033[0m" : "";
	vec_foreach(benchmark, benchmarks)
		if (benchmark->report)
			fprintf(out, "\n%s# Benchmark: %s%s\n\n%s", bold, benchmark->name, plain, benchmark->report);
}

/* The most that a name takes in Markdown, where a byte becomes up to four, with the words and figures beside it. */
static size_t line_bytes(const struct benchmark_diff *benchmark)
{
	return MAX_WORDS_BYTES + 4 * strlen(benchmark->name);
}

static bool take_room(size_t *room, size_t size)
{
	if (size > *room)
		return false;
	*room -= size;
	return true;
}

/* The two parts of a benchmark in a comment. Each is printed only if it fits in *room, and returns whether it did. */
static bool print_markdown_row(const struct benchmark_diff *benchmark, size_t *room, FILE *out)
{
	if (!take_room(room, line_bytes(benchmark)))
		return false;
	_cleanup_(row_clear) struct row row = row_make(benchmark);
	fputs("| ", out);
	markdown_code(benchmark->name, MAX_NAME_BYTES, out);
	for (int i = 0; i < CELL_COUNT; i++)
		fprintf(out, " | %s", row.cells[i]);
	fprintf(out, " | %s |\n", row.verdict);
	return true;
}

static bool print_markdown_diff(const struct benchmark_diff *benchmark, size_t *room, FILE *out)
{
	if (!benchmark->report)
		return true;
	if (!take_room(room, line_bytes(benchmark) + strlen(benchmark->report)))
		return false;
	fputs("\n## ", out);
	markdown_code(benchmark->name, MAX_NAME_BYTES, out);
	fprintf(out, "\n\n%s", benchmark->report);
	return true;
}

/* The benchmarks of a comment, in the order in which they get its room. */
enum urgency {
	URGENCY_GATE,
	URGENCY_CHANGED,
	URGENCY_OTHER
};

static enum urgency urgency_of(const struct benchmark_diff *benchmark)
{
	if (benchmark->fails_gate)
		return URGENCY_GATE;
	return ratio_verdict(&benchmark->cost) == VERDICT_SAME ? URGENCY_OTHER : URGENCY_CHANGED;
}

/* Prints one part of each benchmark, and returns how many did not fit. */
static size_t print_by_urgency(const benchmark_diff_vec *benchmarks,
			       bool (*print)(const struct benchmark_diff *, size_t *, FILE *), size_t *room, FILE *out)
{
	size_t left_out = 0;
	for (enum urgency urgency = URGENCY_GATE; urgency <= URGENCY_OTHER; urgency++)
		vec_foreach(benchmark, benchmarks)
			if (urgency_of(benchmark) == urgency && !print(benchmark, room, out))
				left_out++;
	return left_out;
}

static void print_markdown(const benchmark_diff_vec *benchmarks, FILE *out)
{
	size_t room = MAX_COMMENT_BYTES;
	fputs("| Benchmark | Before | After | Ratio | 95% interval | Verdict |\n"
	      "| --- | ---: | ---: | ---: | ---: | --- |\n",
	      out);
	size_t rows = print_by_urgency(benchmarks, print_markdown_row, &room, out);
	size_t diffs = print_by_urgency(benchmarks, print_markdown_diff, &room, out);
	if (rows + diffs > 0)
		fprintf(out, "\nLeft out to fit a comment: %zu rows and %zu diffs. `--format text` has them all.\n",
			rows, diffs);
}

void benchmarks_report_print(const benchmark_diff_vec *benchmarks, const struct view *view, FILE *out)
{
	if (view->format == FORMAT_JSON)
		print_json(benchmarks, out);
	else if (view->format == FORMAT_MARKDOWN)
		print_markdown(benchmarks, out);
	else
		print_text(benchmarks, view, out);
}
