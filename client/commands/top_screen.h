/* The ncurses screen of "top": a table of the hottest methods, processes or containers, or the listing of a method,
 * with the warnings below. */
#pragma once

#include "client/analysis/analysis.h"

enum top_table {
	TOP_METHODS,
	TOP_PROCESSES,
	TOP_CONTAINERS,
};

struct top_screen {
	const struct analysis *analysis; /* NULL before the first profile */
	const char *status;
	enum top_table table;
	size_t selected;
	char *listing; /* the text of the open method's listing, which updates leave as it is; or NULL */
	VEC(const char *) lines;
	size_t first_line;
	int warning_rows; /* as last drawn */
};

/* Opening puts the terminal under ncurses, or returns -ENOTTY. Closing restores it. */
int top_screen_open(void);
void top_screen_close(struct top_screen *screen);

/* The columns that a row may take. */
size_t top_screen_width(void);

void top_screen_draw(struct top_screen *screen);

/* Acts on the keys that have been typed. Returns false if one of them says to quit. */
bool top_screen_read_keys(struct top_screen *screen);
