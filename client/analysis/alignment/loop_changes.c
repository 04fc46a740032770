#include "client/analysis/alignment/loop_changes.h"

#include "client/analysis/names/name_syntax.h"
#include "common/string_table.h"

#define MAX_UNROLLING 64
/* Of each kind of change that names a function, such as a new call. */
#define MAX_NAMED_FUNCTIONS 3

_printf_(4) static void add(loop_change_vec *changes, enum loop_change_kind kind, const uint32_t figures[2],
			    const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	struct loop_change *change = vec_add(changes, { kind, xvasprintf(format, arguments), figures != NULL });
	va_end(arguments);
	if (figures)
		memcpy(change->figures, figures, sizeof(change->figures));
}

/* A native code's origin is its file, whose name says nothing of how it was compiled. */
static void compare_tiers(const struct code_version versions[2], loop_change_vec *changes)
{
	const char *tiers[2];
	for (int side = 0; side < 2; side++) {
		if (versions[side].listing.code->path)
			return;
		tiers[side] =
			profile_string(code_version_profile(&versions[side]), versions[side].listing.code->origin);
	}
	if (!streq(tiers[0], tiers[1]))
		add(changes, LOOP_CHANGE_TIER, NULL, "The tier changed from \"%s\" to \"%s\".", tiers[0], tiers[1]);
}

static void compare_vectors(const struct loop *before, const struct loop *after, loop_change_vec *changes)
{
	const enum loop_change_kind kind = LOOP_CHANGE_VECTOR_WIDTH;
	uint32_t bits[2] = { before->vector_bits, after->vector_bits };
	bool computes[2] = { bits[0] && before->computes_in_vectors, bits[1] && after->computes_in_vectors };
	struct vector_width widths[2] = { loop_vector_width(before), loop_vector_width(after) };
	if (computes[0] && !bits[1])
		add(changes, kind, bits,
		    "The loop is no longer vectorised: it computed in %s vectors, and is now scalar.", widths[0].text);
	else if (!bits[0] && computes[1])
		add(changes, kind, bits, "The loop is now vectorised: it was scalar, and now computes in %s vectors.",
		    widths[1].text);
	else if (!bits[0] != !bits[1]) /* scalar code too copies a struct that way */
		add(changes, kind, bits, "The loop %s moves data in %s vectors.", bits[0] ? "no longer" : "now",
		    widths[!bits[0]].text);
	else if (computes[0] != computes[1])
		add(changes, kind, bits, "The loop %s %s vectors, and now %s %s vectors.",
		    computes[0] ? "computed in" : "only moved", widths[0].text,
		    computes[1] ? "computes in" : "only moves", widths[1].text);
	else if (before->has_scalable_vectors != after->has_scalable_vectors)
		add(changes, kind, bits, "The loop's vectors were %s, and are now %s.", widths[0].text, widths[1].text);
	else if (bits[0] != bits[1])
		add(changes, kind, bits, "The loop's widest vectors went from %u to %u bits.", bits[0], bits[1]);
}

/* How often each version's loop has one operation. */
struct tally {
	uint32_t counts[2];
};

typedef VEC(struct tally) tally_vec;

/* Branches and copies between registers are left out, since unrolling saves just those. */
static void count_operations(const struct code_version versions[2], tally_vec *ret)
{
	_cleanup_(map_clear) struct map places = { 0 };
	for (int side = 0; side < 2; side++) {
		vec_foreach(item, &versions[side].instructions) {
			const struct fingerprint *print = &item->print;
			if (!item->is_in_loop || item->is_padding || print->is_register_copy ||
			    print->flow == FLOW_BRANCH || print->flow == FLOW_JUMP)
				continue;
			if (!map_get(&places, print->operation, 0))
				map_put(&places, print->operation, 0, ret->count + 1);
			vec_at(ret, map_get(&places, print->operation, 0) - 1)->counts[side]++;
		}
	}
}

/* Whether the loop of the side `longer` is in the main `factor` copies of the other. An operation may also occur once
 * more in each, to count the iterations. */
static bool is_repeated(const tally_vec *tallies, int longer, uint32_t factor)
{
	uint32_t all[2] = { 0, 0 }, repeated[2] = { 0, 0 };
	bool has_exact = false;
	vec_foreach(tally, tallies) {
		uint32_t few = tally->counts[!longer], many = tally->counts[longer];
		bool is_exact = many == factor * few, fits = is_exact || (few > 1 && many == factor * (few - 1) + 1);
		has_exact |= is_exact;
		for (int side = 0; side < 2; side++) {
			all[side] += tally->counts[side];
			repeated[side] += fits ? tally->counts[side] : 0;
		}
	}
	/* One more instruction of a kind is no unrolling, however short the loop. */
	return has_exact && repeated[longer] >= repeated[!longer] + 2 && 3 * repeated[longer] >= 2 * all[longer] &&
	       3 * repeated[!longer] >= all[!longer];
}

static void compare_unrolling(const struct code_version versions[2], loop_change_vec *changes)
{
	_cleanup_vec_ tally_vec tallies = { 0 };
	count_operations(versions, &tallies);
	int longer = versions[1].loop->instructions > versions[0].loop->instructions;
	for (uint32_t factor = 2; factor <= MAX_UNROLLING; factor++) {
		if (!is_repeated(&tallies, longer, factor))
			continue;
		uint32_t figures[2] = { longer ? 1 : factor, longer ? factor : 1 };
		add(changes, LOOP_CHANGE_UNROLLING, figures,
		    longer ? "The loop is unrolled more: an iteration has %u times the same operations as before."
			   : "The loop is unrolled less: an iteration had %u times the same operations as now.",
		    factor);
		return;
	}
}

static bool has_loops(const struct code_version versions[2])
{
	return versions[0].loop && versions[1].loop;
}

/* How a version uses a function. "Here" is in its loop, or anywhere in it unless both versions have a loop. */
enum use {
	USE_CALLED_HERE = 1,
	USE_INLINED_HERE = 2,
	USE_INLINED = 4,
};

struct function_uses {
	unsigned sides[2]; /* bits of enum use */
};

/* Functions go by their bare names, since a symbol and an inline frame spell the rest differently. */
struct functions {
	struct string_table names;
	VEC(struct function_uses) uses; /* by the id of the name */
	struct map ids;                 /* from the address of a profile's string */
};

static void add_use(struct functions *functions, int side, const char *symbol, unsigned use)
{
	if (!map_get(&functions->ids, (uintptr_t)symbol, 0)) {
		_cleanup_free_ char *function = fingerprint_function(symbol), *bare = name_rewrite(function, NAME_BARE);
		map_put(&functions->ids, (uintptr_t)symbol, 0, string_table_add(&functions->names, bare) + 1ULL);
	}
	vec_at(&functions->uses, map_get(&functions->ids, (uintptr_t)symbol, 0) - 1)->sides[side] |= use;
}

/* A call into its own code need not be a recursion: a JIT's stubs find their address that way. */
static bool calls_function(const struct code_version *version, const struct version_instruction *item)
{
	const struct instruction *call = item->instruction;
	const char *own_name = profile_method(code_version_profile(version), version->listing.code->method);
	return item->print.flow == FLOW_CALL && call->name != own_name;
}

static void find_uses(const struct code_version versions[2], int side, struct functions *functions)
{
	const struct code_version *version = &versions[side];
	const struct profile *profile = code_version_profile(version);
	_cleanup_(map_clear) struct map seen = { 0 };
	vec_foreach(item, &version->instructions) {
		bool is_here = item->is_in_loop || !has_loops(versions);
		if (is_here && calls_function(version, item) && item->instruction->name)
			add_use(functions, side, item->instruction->name, USE_CALLED_HERE);
		for (uint32_t id = item->instruction->frame; !map_get(&seen, id, is_here);) {
			struct profile_frame frame = profile_frame(profile, id);
			map_put(&seen, id, is_here, 1);
			if (frame.parent)
				add_use(functions, side, profile_method(profile, frame.method),
					USE_INLINED | (is_here ? USE_INLINED_HERE : 0));
			id = frame.parent;
		}
	}
}

/* What one side does with a function and the other does not. */
enum difference {
	DIFFERENCE_INLINES_CALL,
	DIFFERENCE_CALLS,
	DIFFERENCE_INLINES,
	DIFFERENCE_NONE,
};

static const struct {
	enum loop_change_kind kind;
	const char *verbs[2], *ends[2]; /* by the side that does it */
} sentences[] = {
	[DIFFERENCE_INLINES_CALL] = { LOOP_CHANGE_INLINING,
				      { "now calls", "now inlines" },
				      { ", which it inlined before", ", which it called before" } },
	[DIFFERENCE_CALLS] = { LOOP_CHANGE_CALLS, { "no longer calls", "now calls" }, { "", "" } },
	[DIFFERENCE_INLINES] = { LOOP_CHANGE_INLINING,
				 { "no longer has code inlined from", "now has code inlined from" },
				 { "", "" } },
};

/* What a code shows of its functions. That one is absent from it means something only if it shows them all. */
struct knowledge {
	bool has_exact_lines, has_named_calls;
};

static struct knowledge knowledge_of(const struct code_version *version, bool is_of_loop)
{
	const struct profile_code *code = version->listing.code;
	struct knowledge knowledge = { code->has_lines && !code->has_approximate_lines, true };
	vec_foreach(item, &version->instructions)
		if ((item->is_in_loop || !is_of_loop) && item->print.flow == FLOW_CALL && !item->instruction->name)
			knowledge.has_named_calls = false;
	return knowledge;
}

static enum difference difference_of(unsigned ours, unsigned theirs, struct knowledge of_theirs)
{
	const unsigned here = USE_CALLED_HERE | USE_INLINED_HERE;
	if ((ours & here) == USE_INLINED_HERE && (theirs & here) == USE_CALLED_HERE)
		return DIFFERENCE_INLINES_CALL;
	if (ours & USE_CALLED_HERE && !(theirs & here) && of_theirs.has_named_calls)
		return DIFFERENCE_CALLS;
	if (ours & USE_INLINED_HERE && !theirs && of_theirs.has_exact_lines)
		return DIFFERENCE_INLINES;
	return DIFFERENCE_NONE;
}

/* One sentence for all the functions in which a side differs in one way. */
static void add_difference(const struct functions *functions, enum difference difference, int side,
			   struct knowledge known, const char *subject, loop_change_vec *changes)
{
	_cleanup_free_ char *list = xstrdup("");
	size_t count = 0;
	for (uint32_t id = 1; id < functions->uses.count; id++) {
		const unsigned *uses = functions->uses.items[id].sides;
		if (difference_of(uses[side], uses[!side], known) != difference || ++count > MAX_NAMED_FUNCTIONS)
			continue;
		_cleanup_free_ char *start = list;
		list = xasprintf("%s%s%s", start, count > 1 ? ", " : "", string_table_get(&functions->names, id));
	}
	char more[48] = "";
	if (count > MAX_NAMED_FUNCTIONS)
		snprintf(more, sizeof(more), " and %zu more", count - MAX_NAMED_FUNCTIONS);
	if (count > 0)
		add(changes, sentences[difference].kind, NULL, "The %s %s %s%s%s.", subject,
		    sentences[difference].verbs[side], list, more, sentences[difference].ends[side]);
}

static void compare_functions(const struct code_version versions[2], loop_change_vec *changes)
{
	struct functions functions = { 0 };
	for (int side = 0; side < 2; side++)
		find_uses(versions, side, &functions);
	struct knowledge known[2] = { knowledge_of(&versions[0], has_loops(versions)),
				      knowledge_of(&versions[1], has_loops(versions)) };
	for (enum difference difference = 0; difference < DIFFERENCE_NONE; difference++)
		for (int side = 0; side < 2; side++)
			add_difference(&functions, difference, side, known[!side],
				       has_loops(versions) ? "loop" : "method", changes);
	string_table_clear(&functions.names);
	vec_free(&functions.uses);
	map_clear(&functions.ids);
}

static void compare_count(loop_change_vec *changes, enum loop_change_kind kind, const char *things, uint32_t before,
			  uint32_t after)
{
	if (before != after)
		add(changes, kind, (uint32_t[]){ before, after }, "The loop's %s went from %u to %u.", things, before,
		    after);
}

/* Without no-ops, whose number depends on the loop's address. */
static uint32_t loop_length(const struct code_version *version)
{
	uint32_t length = 0;
	vec_foreach(item, &version->instructions)
		length += item->is_in_loop && !item->is_padding;
	return length;
}

void loop_changes_find(const struct code_version versions[2], loop_change_vec *ret)
{
	const struct loop *before = versions[0].loop, *after = versions[1].loop;
	compare_tiers(versions, ret);
	if (!before != !after)
		add(ret, LOOP_CHANGE_LOOP, NULL, "The method %s a loop.", before ? "no longer has" : "now has");
	if (!before || !after) {
		compare_functions(versions, ret);
		return;
	}
	compare_vectors(before, after, ret);
	compare_unrolling(versions, ret);
	compare_functions(versions, ret);
	/* These count all its paths. Which blocks got a sample is chance, and would make equal loops differ. */
	compare_count(ret, LOOP_CHANGE_CALLS, "calls", before->calls, after->calls);
	compare_count(ret, LOOP_CHANGE_STACK_TRAFFIC, "accesses to the stack", before->stack_accesses,
		      after->stack_accesses);
	compare_count(ret, LOOP_CHANGE_DIVISIONS, "divisions", before->divisions, after->divisions);
	compare_count(ret, LOOP_CHANGE_LOCKED, "locked instructions", before->locked, after->locked);
	compare_count(ret, LOOP_CHANGE_INSTRUCTIONS, "instructions", loop_length(&versions[0]),
		      loop_length(&versions[1]));
}

void loop_changes_clear(loop_change_vec *changes)
{
	vec_foreach(change, changes)
		free(change->message);
	vec_free(changes);
}
