#include "client/analysis/diff/function_pairs.h"

#include "client/analysis/diff/only_value.h"
#include "client/analysis/names/name_syntax.h"

/* Points for each sign that two members of a family are the same function. */
enum {
	SAME_BODY = 80,  /* times the part that they share, from MIN_SHARED_BODY on */
	SAME_PLACE = 30, /* after the move of the nearest named function of the script */
	SAME_RANK = 21, /* in two families of one size. It outweighs a name, which an edit can pass on to a neighbour */
	SAME_NAME = 20, /* which is enough when nothing fits better */
	SAME_COLUMN = 10,   /* in a script */
	SAME_LENGTH = 10,   /* in lines, which is all that is known of the body of a lambda that is only inlined */
	HAS_OWN_NAME = 10,  /* a script function that is not anonymous */
	ENOUGH_POINTS = 30, /* for two functions whose names differ */
};
#define MIN_SHARED_BODY 0.5

/* How far to look each way from where a function should be. A bundled script has thousands of anonymous functions. */
#define NEIGHBOURS 16
/* Bodies with more marks are not compared with all those neighbours. */
#define MAX_COMPARED_MARKS 4096

/* A named function of a script that is on both sides, and so shows how far the code around it moved. */
struct anchor {
	uint32_t script, line;
	int64_t shift;
};

struct candidate {
	uint32_t before, after;
	int points;
};

/* The members of a family on each side, in the order of the source. */
struct family {
	const uint32_t *members[2];
	size_t count[2];
};

struct pairing {
	struct function_table *table;
	struct function *functions;
	VEC(struct family) families;
	VEC(struct anchor) anchors; /* sorted by script and line */
};

static void pair(struct pairing *pairing, uint32_t before, uint32_t after)
{
	if (!before || !after || pairing->functions[before].partner || pairing->functions[after].partner)
		return;
	pairing->functions[before].partner = after;
	pairing->functions[after].partner = before;
	function_table_join(pairing->table, before, after);
}

static int compare_places(const struct function_table *table, const struct function *a, const struct function *b)
{
	if (a->line != b->line)
		return COMPARE(a->line, b->line);
	if (a->column != b->column)
		return COMPARE(a->column, b->column);
	return strverscmp(function_table_text(table, a->whole), function_table_text(table, b->whole));
}

static int compare_members(const void *a, const void *b, void *context)
{
	const struct function_table *table = context;
	const struct function *x = &table->functions.items[*(const uint32_t *)a];
	const struct function *y = &table->functions.items[*(const uint32_t *)b];
	if (x->family != y->family)
		return COMPARE(x->family, y->family);
	return x->side != y->side ? x->side - y->side : compare_places(table, x, y);
}

/* Keeps the families that are on both sides. They point into `order`. */
static void find_families(struct pairing *pairing, u32_vec *order)
{
	for (uint32_t id = 1; id < pairing->table->functions.count; id++)
		if (pairing->functions[id].kind != STABLE_NAME_LAMBDA_PROXY)
			vec_add(order, id);
	if (order->count > 1)
		qsort_r(order->items, order->count, sizeof(*order->items), compare_members, pairing->table);
	for (size_t at = 0; at < order->count;) {
		struct family family = { { order->items + at } };
		uint32_t name = pairing->functions[order->items[at]].family;
		for (; at < order->count && pairing->functions[order->items[at]].family == name; at++)
			family.count[pairing->functions[order->items[at]].side]++;
		family.members[1] = family.members[0] + family.count[0];
		if (family.count[0] && family.count[1])
			vec_add(&pairing->families, family);
	}
}

/* The base name of the script that a function is in. */
static uint32_t script_of(struct pairing *pairing, const struct function *function)
{
	const char *space = strrchr(function_table_text(pairing->table, function->family), ' ');
	return space ? string_table_add(&pairing->table->texts, space + 1) : 0;
}

static int compare_anchors(const void *a, const void *b)
{
	const struct anchor *x = a, *y = b;
	if (x->script != y->script)
		return COMPARE(x->script, y->script);
	return x->line != y->line ? COMPARE(x->line, y->line) : COMPARE(x->shift, y->shift);
}

static void find_anchors(struct pairing *pairing)
{
	vec_foreach(family, &pairing->families) {
		const struct function *before = &pairing->functions[family->members[0][0]];
		const struct function *after = &pairing->functions[family->members[1][0]];
		if (before->kind == STABLE_NAME_SCRIPT && before->line && family->count[0] + family->count[1] == 2)
			vec_add(&pairing->anchors,
				{ script_of(pairing, before), before->line, (int64_t)after->line - before->line });
	}
	vec_sort(&pairing->anchors, compare_anchors);
}

/* The last anchor before a function in its script, or else the first after it, or NULL. */
static const struct anchor *anchor_of(struct pairing *pairing, const struct function *function)
{
	if (function->line == 0)
		return NULL;
	struct anchor place = { script_of(pairing, function), function->line, INT64_MAX };
	size_t next = vec_partition_point(&pairing->anchors, compare_anchors(it, &place) <= 0);
	for (size_t i = next ? next - 1 : 0; i <= next && i < pairing->anchors.count; i++)
		if (pairing->anchors.items[i].script == place.script)
			return &pairing->anchors.items[i];
	return NULL;
}

static int points_for(const struct function *before, const struct function *after, const struct anchor *anchor,
		      bool has_same_rank)
{
	bool has_same_name = before->whole == after->whole;
	if (before->build_id && before->build_id == after->build_id)
		return has_same_name ? SAME_NAME : 0;
	int points = has_same_name * SAME_NAME + has_same_rank * SAME_RANK;
	if (before->kind == STABLE_NAME_SCRIPT)
		points += HAS_OWN_NAME;
	if (before->column && before->column == after->column)
		points += SAME_COLUMN + (anchor && before->line + anchor->shift == after->line) * SAME_PLACE;
	if (before->kind == STABLE_NAME_NUMBERED && before->marks.count + after->marks.count <= MAX_COMPARED_MARKS) {
		double shared = function_compare_bodies(before, after).shared;
		points += shared >= MIN_SHARED_BODY ? (int)(shared * SAME_BODY) : 0;
	}
	if (!before->has_code && !after->has_code && before->file == after->file && before->first_line &&
	    !before->is_java)
		points +=
			(before->last_line - before->first_line == after->last_line - after->first_line) * SAME_LENGTH;
	return has_same_name || points >= ENOUGH_POINTS ? points : 0;
}

static int compare_candidates(const void *a, const void *b)
{
	const struct candidate *x = a, *y = b;
	if (x->points != y->points)
		return y->points - x->points;
	return x->before != y->before ? COMPARE(x->before, y->before) : COMPARE(x->after, y->after);
}

static void pair_family(struct pairing *pairing, const struct family *family)
{
	_cleanup_vec_ VEC(struct candidate) candidates = { 0 };
	const uint32_t *afters = family->members[1];
	for (size_t i = 0; i < family->count[0]; i++) {
		const struct function *before = &pairing->functions[family->members[0][i]];
		const struct anchor *anchor = anchor_of(pairing, before);
		struct function expected = *before;
		expected.line = (uint32_t)MAX(before->line + (anchor ? anchor->shift : 0), 0);
		size_t middle =
			partition_point(afters, family->count[1],
					compare_places(pairing->table, &pairing->functions[*it], &expected) < 0);
		for (size_t j = middle - MIN(middle, NEIGHBOURS); j < MIN(middle + NEIGHBOURS, family->count[1]); j++) {
			bool has_same_rank = i == j && family->count[0] == family->count[1];
			int points = points_for(before, &pairing->functions[afters[j]], anchor, has_same_rank);
			if (points)
				vec_add(&candidates, { family->members[0][i], afters[j], points });
		}
	}
	vec_sort(&candidates, compare_candidates);
	vec_foreach(candidate, &candidates)
		pair(pairing, candidate->before, candidate->after);
}

/* Two names for one address of one file: another of its aliases, or a name that only one side had the symbols for. */
static void pair_by_address(struct pairing *pairing)
{
	_cleanup_(map_clear) struct map afters = { 0 };
	vec_foreach(entry, &pairing->table->entries)
		if (pairing->functions[entry->function].side == 1)
			map_put(&afters, entry->build_id, entry->file_address, entry->function);
	vec_foreach(entry, &pairing->table->entries)
		if (pairing->functions[entry->function].side == 0)
			pair(pairing, entry->function,
			     (uint32_t)map_get(&afters, entry->build_id, entry->file_address));
}

/* Java's proxies are alike in name, and are known by what they call. One that inlined nothing does not say, and is
 * taken for the only one of its name, if there is just one. */
static void join_proxies(struct pairing *pairing)
{
	_cleanup_(map_clear) struct map by_target = { 0 }, known = { 0 };
	for (int takes_unknown = 0; takes_unknown < 2; takes_unknown++) {
		for (uint32_t id = 1; id < pairing->table->functions.count; id++) {
			const struct function *proxy = &pairing->functions[id];
			if (proxy->kind != STABLE_NAME_LAMBDA_PROXY || (proxy->target == 0) != takes_unknown)
				continue;
			uint32_t target = function_table_root(pairing->table, proxy->target);
			uint32_t first = (uint32_t)map_get(&by_target, proxy->family, target);
			if (!first)
				first = takes_unknown ? only_value_get(&known, proxy->family, 0) : 0;
			first = first ? first : id;
			map_put(&by_target, proxy->family, target, first);
			function_table_join(pairing->table, first, id);
			if (!takes_unknown)
				only_value_offer(&known, proxy->family, 0, first);
		}
	}
}

static bool is_bare_cplusplus(const struct pairing *pairing, const struct function *function)
{
	return !function->is_java && !function->has_code &&
	       function_table_text(pairing->table, function->signature)[0] == '(';
}

static char *without_arguments(const struct pairing *pairing, const struct function *function)
{
	return name_rewrite(function_table_text(pairing->table, function->whole),
			    (struct name_detail){ .has_parameters = true });
}

/* Offers a function that has a symbol, such as "app::Table::find(long) const", under each name that DWARF could give to
 * its inlined copies: "find(long) const", "find(long) const (Table)" and "find(long) const (line 12)". */
static void offer_bare_names(struct pairing *pairing, struct map *symbols, uint32_t id)
{
	const struct function *function = &pairing->functions[id];
	_cleanup_free_ char *text = without_arguments(pairing, function);
	char *colon = memrchr(text, ':', strcspn(text, "("));
	const char *bare = colon ? colon + 1 : text, *scope = "";
	if (colon && colon > text) {
		colon[-1] = '\0';
		scope = strrchr(text, ':') ? strrchr(text, ':') + 1 : text;
	}
	_cleanup_free_ char *member = scope[0] == '{' ? xasprintf("%s (line %u)", bare, function->first_line)
						      : xasprintf("%s (%s)", bare, scope);
	uint32_t root = function_table_root(pairing->table, id);
	uint64_t place = (uint64_t)function->file << 1 | (uint64_t)function->side;
	only_value_offer(symbols, string_table_add(&pairing->table->texts, bare), place, root);
	only_value_offer(symbols, string_table_add(&pairing->table->texts, member), place, root);
}

/* gcc knows a function that is private to its unit by a bare name where it is inlined, and by a full one where not. */
static void join_inlined_copies(struct pairing *pairing)
{
	_cleanup_(map_clear) struct map files = { 0 }, symbols = { 0 };
	size_t count = pairing->table->functions.count;
	for (uint32_t id = 1; id < count; id++)
		if (is_bare_cplusplus(pairing, &pairing->functions[id]) && pairing->functions[id].file)
			map_put(&files, pairing->functions[id].file, 0, true);
	for (uint32_t id = 1; id < count; id++)
		if (pairing->functions[id].has_code && map_get(&files, pairing->functions[id].file, 0))
			offer_bare_names(pairing, &symbols, id);
	for (uint32_t id = 1; id < count; id++) {
		struct function *function = &pairing->functions[id];
		if (!is_bare_cplusplus(pairing, function))
			continue;
		_cleanup_free_ char *text = without_arguments(pairing, function);
		uint32_t name = string_table_add(&pairing->table->texts, text);
		uint64_t place = (uint64_t)function->file << 1 | (uint64_t)function->side;
		uint32_t symbol = only_value_get(&symbols, name, map_get(&symbols, name, place) ? place : place ^ 1);
		function->has_symbol_elsewhere = symbol != 0;
		if (symbol)
			function_table_join(pairing->table, symbol, id);
	}
}

/* The first release gave no signature to inlined overloads, nor to static functions of one name, and neither does -g1.
 * If one side has them as a single function, then so must the diff. */
static void join_unsigned(struct pairing *pairing)
{
	_cleanup_(map_clear) struct map unsigned_ones = { 0 }, has_signed = { 0 };
	size_t count = pairing->table->functions.count;
	for (uint32_t id = 1; id < count; id++) {
		const struct function *function = &pairing->functions[id];
		if (function->signature)
			map_put(&has_signed, function->name, (uint64_t)function->side, true);
		else if (!function->partner)
			map_put(&unsigned_ones, function->name, (uint64_t)function->side, id);
	}
	for (uint32_t id = 1; id < count; id++) {
		const struct function *function = &pairing->functions[id];
		uint32_t other = (uint32_t)map_get(&unsigned_ones, function->name, !function->side);
		if (!other || !function->signature || function->is_java || function->line ||
		    map_get(&has_signed, function->name, !function->side))
			continue;
		uint32_t file = pairing->functions[other].file;
		/* An overload that also has code of its own keeps its row. */
		if ((file == function->file || file == SEVERAL_FILES || file == 0) && !function->has_symbol_elsewhere)
			function_table_join(pairing->table, other, id);
	}
}

void function_pairs_find(struct function_table *table)
{
	struct pairing pairing = { table, table->functions.items };
	_cleanup_vec_ u32_vec order = { 0 };
	find_families(&pairing, &order);
	find_anchors(&pairing);
	vec_foreach(family, &pairing.families)
		pair_family(&pairing, family);
	pair_by_address(&pairing);
	join_proxies(&pairing);
	join_inlined_copies(&pairing);
	join_unsigned(&pairing);
	vec_free(&pairing.families);
	vec_free(&pairing.anchors);
}
