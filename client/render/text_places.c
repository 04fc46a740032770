#include "client/render/text_places.h"

#include "client/analysis/frame_text.h"
#include "client/analysis/source/own_code.h"
#include "client/render/text_fit.h"
#include "common/text.h"

/* A name that is cut to fewer columns than this says nothing. */
#define MIN_NAME_WIDTH 14

struct place place_of(const struct page *page, uint32_t innermost)
{
	const struct profile *profile = page->summary->profile;
	uint32_t lead = own_code_innermost(page->analysis->own_code, innermost);
	if (lead)
		return (struct place){ lead, innermost, true };
	for (lead = innermost; profile_frame(profile, lead).parent;)
		lead = profile_frame(profile, lead).parent;
	return (struct place){ lead, innermost };
}

bool place_is_same_line(const struct profile *profile, uint32_t a, uint32_t b)
{
	if (a == 0 || b == 0)
		return a == b;
	struct profile_frame x = profile_frame(profile, a), y = profile_frame(profile, b);
	return x.method == y.method && x.file == y.file && x.line == y.line && x.parent == y.parent;
}

/* "method (file:line)", or only "file:line" if the frame named before it was in the same method. */
static char *describe(const struct page *page, uint32_t before, uint32_t id, size_t room)
{
	const struct profile *profile = page->summary->profile;
	struct profile_frame frame = profile_frame(profile, id);
	const char *file = base_name(profile_string(profile, frame.file));
	char bytecode[24] = "";
	if (frame.bytecode_index >= 0)
		snprintf(bytecode, sizeof(bytecode), " @%d", frame.bytecode_index);
	if (before && frame.line && profile_frame(profile, before).method == frame.method)
		return xasprintf("%s:%u%s", file, frame.line, bytecode);

	_cleanup_free_ char *position = frame_text(profile, "", frame.file, frame.line);
	size_t used = text_width(position) + strlen(bytecode);
	if (room < used + MIN_NAME_WIDTH)
		return xstrdup(page_method(page, frame.method));
	_cleanup_free_ char *name = text_fit(page_method(page, frame.method), room - used);
	return xasprintf("%s%s%s", name, position, bytecode);
}

/* Appends a frame after a separator, if the text then still fits. */
static void append_if_room(const struct page *page, char **text, const char *separator, uint32_t frame, size_t room)
{
	_cleanup_free_ char *part = describe(page, 0, frame, SIZE_MAX);
	if (text_width(*text) + strlen(separator) + text_width(part) > room)
		return;
	_cleanup_free_ char *start = *text;
	*text = xasprintf("%s%s%s", start, separator, part);
}

/* The frame that the lead calls, if it is not the innermost; or 0. */
static uint32_t callee_of_lead(const struct profile *profile, struct place place)
{
	uint32_t callee = 0;
	for (uint32_t id = place.innermost; id != place.lead; id = profile_frame(profile, id).parent)
		callee = id;
	return callee == place.innermost ? 0 : callee;
}

/* Whether an inlined frame would only repeat the one before it, though another chain of calls may lead to it. */
static bool reads_the_same(const struct profile *profile, uint32_t before, uint32_t id)
{
	struct profile_frame x = profile_frame(profile, before), y = profile_frame(profile, id);
	return x.method == y.method && x.file == y.file && x.line == y.line;
}

char *place_change_text(const struct page *page, struct place before, struct place place, size_t room)
{
	const struct profile *profile = page->summary->profile;
	if (place_is_same_line(profile, before.innermost, place.innermost))
		return NULL;
	if (place.innermost == 0)
		return xstrdup("(no line)");
	bool is_new_lead = !place_is_same_line(profile, before.lead, place.lead);
	bool is_inlined = place.innermost != place.lead;
	if (is_inlined && !is_new_lead && reads_the_same(profile, before.innermost, place.innermost))
		return NULL;

	/* The lead is named again when the code comes back to it from what it inlined. */
	char *text = is_new_lead || !is_inlined ? describe(page, before.lead, place.lead, SIZE_MAX) : xstrdup("");
	if (text_width(text) > room) {
		free(text);
		text = describe(page, before.lead, place.lead, room);
	}
	const char *arrow = text[0] ? " > " : "> ";
	size_t left = room - MIN(room, text_width(text) + strlen(arrow));
	bool shows_innermost = is_inlined && (!text[0] || left >= MIN_NAME_WIDTH);
	uint32_t named_before = is_new_lead || before.innermost == before.lead ? 0 : before.innermost;
	_cleanup_free_ char *whole =
		shows_innermost ? describe(page, named_before, place.innermost, left) : xstrdup("");
	_cleanup_free_ char *innermost = text_fit(whole, left);
	size_t spare = room - MIN(room, shows_innermost ? strlen(" > ") + text_width(innermost) : 0);

	uint32_t caller = profile_frame(profile, place.lead).parent;
	if (caller && !reads_the_same(profile, caller, profile_frame(profile, before.lead).parent))
		append_if_room(page, &text, ", inlined in ", caller, spare);
	/* Without the user's files to go by, the user's line may be the next one in, as under a benchmark's harness. */
	uint32_t callee = place.is_own ? 0 : callee_of_lead(profile, place);
	if (callee && !place_is_same_line(profile, callee, callee_of_lead(profile, before)))
		append_if_room(page, &text, arrow, callee, spare);
	if (!shows_innermost)
		return text;
	_cleanup_free_ char *start = text;
	return xasprintf("%s%s> %s", start, start[0] ? " " : "", innermost);
}
