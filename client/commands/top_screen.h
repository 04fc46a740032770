/* What "top" shows: the hottest methods, or the instructions of one. */
#pragma once

#include "client/analysis/summary.h"

struct top_screen {
	const struct summary *summary; /* NULL before the first profile */
	const char *status;
	size_t selected;
	char *listing; /* a still copy of the open method's instructions, or NULL */
	VEC(const char *) lines;
	size_t first_line;
	int warning_rows; /* as last drawn */
};

/* Takes over the terminal, and gives it back. */
int top_screen_open(void);
void top_screen_close(struct top_screen *screen);

void top_screen_draw(struct top_screen *screen);

/* Acts on the keys that have been typed. Returns false if one of them says to quit. */
bool top_screen_read_keys(struct top_screen *screen);
