/* What a listing says about where its instructions come from. Of an instruction's chain of inline frames it names two:
 * the lead, which is the innermost line of the user's own or else the outermost line, and the innermost frame. Each is
 * named only when it changes, and then only the part of it that changed. */
#pragma once

#include "client/render/text_page.h"

/* Inline frames, or 0 for an instruction that has no line. */
struct place {
	uint32_t lead, innermost;
	bool is_own; /* the lead is a line of the user's */
};

struct place place_of(const struct page *page, uint32_t innermost);

/* Whether two frames are one line of one inlined call. Their bytecode indexes may differ. */
bool place_is_same_line(const struct profile *profile, uint32_t a, uint32_t b);

/* What has changed since `before`, such as "sum (a.cc:7) > std::min (algo.h:3)", or NULL if nothing has. It leaves out
 * details to fit `room` columns, but may not succeed. The caller frees it. */
char *place_change_text(const struct page *page, struct place before, struct place place, size_t room);
