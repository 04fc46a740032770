/* A profile that is written down as stacks of source lines. */
#pragma once

#include "client/analysis/view.h"
#include "client/profile/profile.h"

struct sketch {
	Hotasm__Profile *message;
	bool is_approximate; /* the code of the next samples has approximate lines */
};

struct sketch sketch_new(void);
void sketch_clear(struct sketch *sketch);

/* A stack is "method file line", outermost first, joined by " > " for a call and " + " for an inlined one. A file that
 * starts with $ is under the test's directory. A method can be written "module!method", where "_" in the module stands
 * for a space; and "method|signature"; and in single quotes if it has spaces. A file of "-" gives no inline frame. The
 * innermost frame gets a code of one instruction. A line of JavaScript is written "line:column". */
void sketch_sample(struct sketch *sketch, uint64_t count, const char *stack);

/* The caller frees the text. */
char *sketch_render(const struct sketch *sketch, const struct view *view);
