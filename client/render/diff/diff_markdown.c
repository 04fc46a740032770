/* A diff as a comment on a pull request: the verdict, the totals and the methods, with the rest folded away. */

#include "client/render/diff/diff_formats.h"
#include "client/render/diff/diff_tables.h"
#include "client/render/diff/markdown.h"
#include "client/render/diff/verdict.h"

/* GitHub refuses a comment of more than 65,536 characters. The difference leaves room for a job's own words. */
#define MAX_COMMENT_BYTES 60000
/* These keep each part short enough that it is seldom left out, and the verdict never. */
#define MAX_NAME_BYTES 200
#define MAX_MESSAGE_BYTES 1000
#define MAX_ROWS 20

struct comment {
	const struct page *page;
	const struct diff *diff;
	struct diff_table tables[TABLE_COUNT];
};

static void print_verdict(const struct comment *comment, FILE *out)
{
	const struct diff *diff = comment->diff;
	_cleanup_(verdict_text_clear) struct verdict_text verdict = verdict_text_make(diff);
	fprintf(out, "**%s:** %s%s%s\n\n", verdict.headline, verdict.finding, verdict.advice ? " " : "",
		verdict.advice ?: "");
	if (verdict.gate)
		fprintf(out, "%s\n\n", verdict.gate);
	if (diff->cost.why_unknown) {
		markdown_code(diff->cost.why_unknown, MAX_MESSAGE_BYTES, out);
		fputs("\n\n", out);
	}
	for (int side = 0; side < 2; side++) {
		_cleanup_free_ char *size = diff_side_size(diff, side);
		fprintf(out, "- %s: ", diff_side_names[side]);
		if (diff->labels[side]) {
			markdown_code(diff->labels[side], MAX_NAME_BYTES, out);
			fputs(", ", out);
		}
		fprintf(out, "%s\n", size);
	}
	fputc('\n', out);
}

static void print_row(const struct diff_row *row, size_t figure_count, FILE *out)
{
	fputs("| ", out);
	if (row->is_name_untrusted)
		markdown_code(row->name, MAX_NAME_BYTES, out);
	else
		fputs(row->name, out);
	if (row->note) {
		fprintf(out, ", %s ", row->note);
		markdown_code(row->note_method, MAX_NAME_BYTES, out);
		fputs(row->note_end, out);
	}
	for (size_t i = 0; i < figure_count; i++)
		fprintf(out, " | %s", row->figures[i] ?: "");
	fprintf(out, " | %s |\n", row->word);
}

static void print_table(const struct diff_table *table, FILE *out)
{
	if (table->rows.count == 0)
		return;
	size_t figure_count = 0;
	fprintf(out, "| %s |", table->title);
	for (; figure_count < MAX_FIGURES && table->headers[figure_count]; figure_count++)
		fprintf(out, " %s |", table->headers[figure_count]);
	fputs(" |\n| --- |", out);
	for (size_t i = 0; i < figure_count; i++)
		fputs(" --: |", out);
	fputs(" --- |\n", out);
	vec_foreach(row, &table->rows)
		print_row(row, figure_count, out);
	fputc('\n', out);
}

static void print_totals(const struct comment *comment, FILE *out)
{
	print_table(&comment->tables[TABLE_TOTALS], out);
}

static void print_methods(const struct comment *comment, FILE *out)
{
	print_table(&comment->tables[TABLE_METHODS], out);
	print_table(&comment->tables[TABLE_SOURCES], out);
}

/* Markdown takes effect inside the element only after a blank line. */
static void open_fold(const char *title, FILE *out)
{
	fprintf(out, "<details><summary>%s</summary>\n\n", title);
}

static void close_fold(FILE *out)
{
	fputs("</details>\n\n", out);
}

static void print_lines(const struct comment *comment, FILE *out)
{
	const struct diff_table *own = &comment->tables[TABLE_OWN_LINES], *all = &comment->tables[TABLE_LINES];
	if (own->rows.count + all->rows.count == 0)
		return;
	open_fold("Lines", out);
	print_table(own, out);
	print_table(all, out);
	close_fold(out);
}

static void print_instructions(const struct comment *comment, FILE *out)
{
	const struct diff *diff = comment->diff;
	if (!diff->alignment)
		return;
	struct page page = *comment->page;
	page.out = out;
	open_fold("Instructions", out);
	markdown_code(short_names_get(page.names, diff->shown_name), MAX_NAME_BYTES, out);
	fputs("\n\n", out);
	aligned_listing_print(&page, diff->alignment, diff_cost_writer(diff));
	fputc('\n', out);
	close_fold(out);
}

/* A warning can hold a target's paths, so all of it is code. */
static void print_warning(const char *lead, const struct report_warning *warning, FILE *out)
{
	fprintf(out, "**%s:** ", lead);
	markdown_code(warning->message, MAX_MESSAGE_BYTES, out);
	fputs("\n\n", out);
}

static void print_warnings(const struct comment *comment, FILE *out)
{
	vec_foreach(warning, &comment->diff->warnings)
		print_warning("Warning", warning, out);
}

static void print_side_warnings(const struct comment *comment, FILE *out)
{
	const struct diff *diff = comment->diff;
	if (diff->side_warnings[0].count + diff->side_warnings[1].count == 0)
		return;
	open_fold("Warnings about the profiles", out);
	for (int side = 0; side < 2; side++) {
		vec_foreach(warning, &diff->side_warnings[side]) {
			const char *whose = diff_warning_side(diff, side, warning);
			if (whose)
				print_warning(whose, warning, out);
		}
	}
	close_fold(out);
}

static const struct {
	const char *name;
	void (*print)(const struct comment *comment, FILE *out);
} parts[] = {
	{ "verdict", print_verdict },
	{ "totals", print_totals },
	{ "warnings", print_warnings },
	{ "methods", print_methods },
	{ "lines", print_lines },
	{ "instructions", print_instructions },
	{ "warnings about the profiles", print_side_warnings },
};

/* A part is printed whole or not at all, since a cut could leave a span open and make markup of what follows. */
void diff_markdown_print(const struct page *page, const struct diff *diff)
{
	struct comment comment = { page, diff };
	diff_tables_make(diff, page->names, MIN(page->summary->view->top, MAX_ROWS), comment.tables);
	size_t room = MAX_COMMENT_BYTES;
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
		_cleanup_free_ char *text = NULL;
		size_t size = 0;
		FILE *part = open_memstream(&text, &size);
		if (!part)
			exit(EXIT_NO_MEMORY);
		parts[i].print(&comment, part);
		if (fclose(part) != 0)
			exit(EXIT_NO_MEMORY);
		if (size > room) {
			fprintf(page->out, "The %s do not fit in a comment. `--format text` has them.\n\n",
				parts[i].name);
			continue;
		}
		fwrite(text, 1, size, page->out);
		room -= size;
	}
	diff_tables_clear(comment.tables);
}
