#include "client/commands/top_screen.h"

#include <langinfo.h>
#include <locale.h>
#include <ncurses.h>
#include <wchar.h>

#include "client/analysis/scripts/script_runtime.h"
#include "client/render/code/code_sections.h"
#include "client/render/groups/containers_report.h"
#include "client/render/text_fit.h"
#include "client/render/text_listing.h"
#include "client/render/text_table.h"
#include "common/text.h"

#define HEADER_ROWS 3
#define LABEL_WIDTH 16
#define ESCAPE 27

enum {
	PAIR_HOT = 1,
	PAIR_WARM
};

int top_screen_open(void)
{
	/* Names and arrows are UTF-8, whatever the locale says. */
	if (!setlocale(LC_CTYPE, "") || !streq(nl_langinfo(CODESET), "UTF-8"))
		setlocale(LC_CTYPE, "C.UTF-8");
	if (!newterm(NULL, stdout, stdin))
		return -ENOTTY;
	const char *no_colour = getenv("NO_COLOR");
	if (!(no_colour && no_colour[0]) && start_color() == OK && use_default_colors() == OK) {
		init_pair(PAIR_HOT, COLOR_RED, -1);
		init_pair(PAIR_WARM, COLOR_YELLOW, -1);
	}
	cbreak();
	noecho();
	curs_set(0);
	keypad(stdscr, TRUE);
	nodelay(stdscr, TRUE);
	set_escdelay(25);
	return 0;
}

static void close_listing(struct top_screen *screen)
{
	free(take_ptr(screen->listing));
	vec_free(&screen->lines);
}

void top_screen_close(struct top_screen *screen)
{
	close_listing(screen);
	endwin();
}

size_t top_screen_width(void)
{
	return (size_t)MAX(COLS - 1, 1);
}

/* Prints one row, cut at the screen's right edge, where ncurses would wrap it into the next row. */
_printf_(3) static void print_row(int row, attr_t style, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	_cleanup_free_ char *text = xvasprintf(format, arguments);
	va_end(arguments);
	if (move(row, 0) == ERR)
		return;
	attrset((int)style);
	wchar_t character;
	for (int at = 0, length, column = 0; (length = mbtowc(&character, text + at, MB_CUR_MAX)) > 0; at += length) {
		column += MAX(wcwidth(character), 0);
		if (column >= COLS)
			break;
		addnstr(text + at, length);
	}
}

static attr_t heat_style(double percent)
{
	return percent >= 10 ? COLOR_PAIR(PAIR_HOT) | A_BOLD : percent >= 2 ? COLOR_PAIR(PAIR_WARM) : A_NORMAL;
}

static size_t page_rows(const struct top_screen *screen)
{
	return (size_t)MAX(LINES - HEADER_ROWS - screen->warning_rows, 1);
}

static void wrap(const char *text, word_vec *rows)
{
	while (*text) {
		size_t length = text_fit_row(text, top_screen_width());
		vec_add(rows, xstrndup(text, length));
		text += length + strspn(text + length, " ");
	}
}

/* Warnings take the bottom of the screen, and at most half of what the header leaves. */
static void draw_warnings(struct top_screen *screen)
{
	_cleanup_vec_ word_vec rows = { 0 };
	vec_foreach(warning, &screen->analysis->warnings) {
		if (!warning_applies(warning, OUTPUT_TOP))
			continue;
		_cleanup_free_ char *text = xasprintf("WARNING: %s", warning->message);
		wrap(text, &rows);
	}
	int count = (int)MIN(rows.count, (size_t)MAX(LINES - HEADER_ROWS, 0) / 2);
	for (int i = 0; i < count; i++) {
		bool is_cut = i == count - 1 && (size_t)count < rows.count;
		print_row(LINES - count + i, COLOR_PAIR(PAIR_WARM), "%s",
			  is_cut ? "... Enlarge the window for the rest of the warnings." : rows.items[i]);
	}
	screen->warning_rows = count;
	vec_foreach(row, &rows)
		free((char *)*row);
}

static const struct {
	const char *label, *name;
	const char *keys;
} tables[] = {
	[TOP_METHODS] = { "source", "method", "Up, Down: choose   Enter: instructions   Tab: processes   q: quit" },
	[TOP_PROCESSES] = { "pid", "process", "Up, Down: scroll   Tab: next table   q: quit" },
	[TOP_CONTAINERS] = { "kind", "container or unit", "Up, Down: scroll   Tab: methods   q: quit" },
};

static const struct totals_table *rows_of(const struct summary *summary, enum top_table table)
{
	if (table == TOP_METHODS)
		return &summary->methods;
	return table == TOP_PROCESSES ? &summary->processes : &summary->containers;
}

static struct text_row describe_row(const struct summary *summary, enum top_table table, const struct totals_row *row)
{
	const struct profile *profile = summary->profile;
	if (table == TOP_PROCESSES) {
		const struct profile_process *process = profile_process(profile, row->key[0]);
		return (struct text_row){ &row->totals, xasprintf("%u", process->pid), process_text(profile, process) };
	}
	if (table == TOP_CONTAINERS) {
		const struct container *container = profile_container(profile, row->key[0]);
		return (struct text_row){ &row->totals, xstrdup(container->kind), container_text(container) };
	}
	const char *method = short_names_get(summary->names, profile_method(profile, row->key[1]));
	return (struct text_row){ &row->totals, xstrdup(profile_string(profile, row->key[0])), xstrdup(method) };
}

static void draw_table(struct top_screen *screen)
{
	const struct summary *summary = screen->analysis->summary;
	const struct totals_table *table = rows_of(summary, screen->table);
	size_t count = vec_partition_point(&table->rows, !totals_are_empty(&it->totals));
	screen->selected = MIN(screen->selected, MAX(count, 1) - 1);
	size_t first = screen->selected / page_rows(screen) * page_rows(screen);
	print_row(2, A_UNDERLINE, "%8s %8s  %-*s %s", "share", "samples", LABEL_WIDTH, tables[screen->table].label,
		  tables[screen->table].name);
	for (size_t i = first; i < MIN(count, first + page_rows(screen)); i++) {
		struct text_row row = describe_row(summary, screen->table, &table->rows.items[i]);
		_cleanup_free_ char *label = row.label, *text = row.text;
		double percent = 100 * totals_share(row.totals, &summary->total, summary->main_event);
		int padding = LABEL_WIDTH - (int)MIN(text_width(label), LABEL_WIDTH);
		size_t used = strlen(" 100.00% 12345678   ") + text_width(label) + (size_t)padding;
		_cleanup_free_ char *name = text_fit(text, top_screen_width() - MIN(top_screen_width(), used));
		print_row(HEADER_ROWS + (int)(i - first), i == screen->selected ? A_REVERSE : heat_style(percent),
			  "%7.2f%% %8" PRIu64 "  %s%*s %s", percent, row.totals->samples[summary->main_event], label,
			  padding, "", name);
	}
	if (count == 0)
		print_row(HEADER_ROWS, A_NORMAL,
			  "No samples in the last seconds. To see threads that wait, use --event wall.");
}

static void draw_listing(struct top_screen *screen)
{
	screen->first_line = MIN(screen->first_line, screen->lines.count - MIN(screen->lines.count, page_rows(screen)));
	for (size_t i = screen->first_line; i < MIN(screen->lines.count, screen->first_line + page_rows(screen)); i++)
		print_row(HEADER_ROWS + (int)(i - screen->first_line), heat_style(strtod(screen->lines.items[i], NULL)),
			  "%s", screen->lines.items[i]);
}

void top_screen_draw(struct top_screen *screen)
{
	const struct summary *summary = screen->analysis ? screen->analysis->summary : NULL;
	erase();
	if (summary) {
		_cleanup_free_ char *target = target_text(summary->profile);
		print_row(0, A_BOLD, "%s: %" PRIu64 " %s samples in the last %.1f s%s", target,
			  summary->total.samples[summary->main_event],
			  summary->profile->trial->events[summary->main_event],
			  (double)summary->time.duration_ns / NS_PER_S, screen->status);
	}
	print_row(1, A_DIM, "%s",
		  screen->listing ? "Up, Down: scroll   Esc: back   q: quit" : tables[screen->table].keys);
	if (summary)
		draw_warnings(screen);
	if (screen->listing)
		draw_listing(screen);
	else if (summary)
		draw_table(screen);
	refresh();
}

static void open_listing(struct top_screen *screen)
{
	if (!screen->analysis || screen->table != TOP_METHODS)
		return;
	const struct summary *summary = screen->analysis->summary;
	if (screen->selected >= summary->methods.rows.count)
		return;
	size_t size;
	FILE *out = open_memstream(&screen->listing, &size);
	if (!out)
		return;
	const uint32_t *key = summary->methods.rows.items[screen->selected].key;
	struct page page = { out, summary, NULL, screen->analysis, summary->names };
	const char *origin = profile_string(summary->profile, key[0]);
	if (streq(origin, INTERPRETER_ORIGIN) || script_runtime_of_module(origin) == SCRIPT_CPYTHON)
		text_interpreted_method_print(&page, key[1]);
	vec_foreach(region, &screen->analysis->regions) {
		const struct profile_code *code = profile_code(summary->profile, region->code);
		if (code->origin == key[0] && code->method == key[1]) {
			text_listing_print(&page, region);
			fputc('\n', out);
		}
	}
	fclose(out);
	for (char *rest = screen->listing; rest;)
		vec_add(&screen->lines, strsep(&rest, "\n"));
	screen->first_line = 0;
}

static void show_next_table(struct top_screen *screen)
{
	bool has_containers = screen->analysis && screen->analysis->summary->profile->has_containers;
	enum top_table last = has_containers ? TOP_CONTAINERS : TOP_PROCESSES;
	screen->table = screen->table >= last ? TOP_METHODS : screen->table + 1;
	screen->selected = 0;
}

bool top_screen_read_keys(struct top_screen *screen)
{
	for (int key; (key = getch()) != ERR;) {
		size_t *position = screen->listing ? &screen->first_line : &screen->selected;
		size_t step = key == KEY_PPAGE || key == KEY_NPAGE ? page_rows(screen) : 1;
		if (key == 'q')
			return false;
		if (key == KEY_UP || key == 'k' || key == KEY_PPAGE)
			*position -= MIN(*position, step);
		else if (key == KEY_DOWN || key == 'j' || key == KEY_NPAGE)
			*position += step;
		else if ((key == '\n' || key == KEY_ENTER) && !screen->listing)
			open_listing(screen);
		else if (key == '\t' && !screen->listing)
			show_next_table(screen);
		else if (key == ESCAPE || key == KEY_LEFT || key == KEY_BACKSPACE || key == '\n')
			close_listing(screen);
	}
	return true;
}
