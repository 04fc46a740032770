#include "client/analysis/source/own_functions.h"

#include "client/analysis/names/script_place.h"

/* An own line, with the last sampled line of its method in its file. */
struct member {
	const struct own_line *line;
	uint32_t index; /* in own_lines.lines */
	uint32_t method_end;
};

typedef VEC(struct member) member_vec;

/* Files are compared by where they are here, since a header that is reached in two ways has two names. */
static int compare_members(const void *a, const void *b)
{
	const struct member *x = a, *y = b;
	int order = x->line->place == y->line->place ? 0 : strcmp(x->line->place->path, y->line->place->path);
	if (order == 0)
		order = COMPARE(x->line->line, y->line->line);
	return order ? order : COMPARE(x->index, y->index);
}

static void sort_members(const struct own_lines *lines, member_vec *members)
{
	_cleanup_(map_clear) struct map ends = { 0 };
	vec_foreach(line, &lines->lines)
		if (line->line > map_get(&ends, (uintptr_t)line->place, line->method))
			map_put(&ends, (uintptr_t)line->place, line->method, line->line);
	vec_foreach(line, &lines->lines)
		vec_add(members, { line, (uint32_t)(line - lines->lines.items),
				   (uint32_t)map_get(&ends, (uintptr_t)line->place, line->method) });
	vec_sort(members, compare_members);
}

/* A closure's time is part of the total of the line that uses it, and its name is longer than its function's. */
static bool is_better_title(const struct profile *profile, const struct own_line *line, const struct own_line *rival)
{
	int order = totals_compare(&line->time.total, &rival->time.total);
	if (order != 0)
		return order < 0;
	return strlen(profile_method(profile, line->method)) < strlen(profile_method(profile, rival->method));
}

/* Makes the functions and their lines, with no times yet, and notes which of each an own line belongs to. */
static void arrange(const struct summary *summary, const member_vec *members, struct own_functions *ret,
		    uint32_t *function_of, uint32_t *line_of)
{
	_cleanup_(map_clear) struct map counted = { 0 };
	const struct own_line *previous = NULL, *title = NULL;
	struct own_function *function = NULL;
	uint32_t function_end = 0;
	bool has_top_level = false;
	vec_foreach(member, members) {
		const struct own_line *line = member->line;
		/* A script's top level lies around all its functions, so each stretch of it stands alone. */
		bool is_top_level = script_is_top_level(profile_method_name(summary->profile, line->method),
							profile_method_signature(summary->profile, line->method));
		bool is_within = line->line <= function_end || (is_top_level && has_top_level);
		bool is_new_function = !previous || !is_within || !streq(line->place->path, previous->place->path);
		has_top_level = is_top_level || (has_top_level && !is_new_function);
		if (is_new_function) {
			function = vec_add(&ret->functions, { .first_line = ret->lines.count });
			function_end = 0;
			title = line;
		}
		if (is_new_function || line->line != previous->line) {
			vec_add(&ret->lines, { line->place, line->line });
			function->line_count++;
		}
		if (!map_get(&counted, ret->functions.count, line->method)) {
			map_put(&counted, ret->functions.count, line->method, 1);
			function->method_count++;
			function->is_asked_for |= summary_matches_method(summary, line->method);
		}
		if (is_better_title(summary->profile, line, title))
			title = line;
		function->method = title->method;
		function_end = MAX(function_end, is_top_level ? line->line : member->method_end);
		function_of[member->index] = (uint32_t)ret->functions.count - 1;
		line_of[member->index] = (uint32_t)ret->lines.count - 1;
		previous = line;
	}
}

static int compare_functions(const void *a, const void *b)
{
	const struct own_function *x = a, *y = b;
	int order = own_time_compare(&x->time, &y->time);
	return order ? order : COMPARE(x->first_line, y->first_line);
}

static int compare_hottest(const void *a, const void *b)
{
	const struct text_line *const *x = a, *const *y = b;
	int order = own_time_compare(&(*x)->time, &(*y)->time);
	return order ? order : COMPARE(*x, *y);
}

static void choose_listed(const struct summary *summary, struct own_functions *all)
{
	const struct view *view = summary->view;
	size_t listed = 0;
	vec_foreach(function, &all->functions) {
		double share = totals_share(&function->time.total, &summary->total, summary->main_event);
		bool is_hot = function == all->functions.items || share > view->hot_threshold;
		if (view->method_pattern ? !function->is_asked_for : !is_hot)
			continue;
		function->is_listed = listed++ < view->top;
		all->past_top += !function->is_listed;
	}
}

void own_functions_find(const struct summary *summary, const struct own_lines *lines, struct own_functions *ret)
{
	*ret = (struct own_functions){ 0 };
	if (lines->lines.count == 0)
		return;
	_cleanup_vec_ member_vec members = { 0 };
	_cleanup_free_ uint32_t *function_of = xcalloc(lines->lines.count, sizeof(*function_of));
	_cleanup_free_ uint32_t *line_of = xcalloc(lines->lines.count, sizeof(*line_of));
	sort_members(lines, &members);
	arrange(summary, &members, ret, function_of, line_of);

	_cleanup_vec_ own_time_vec function_times = { 0 }, line_times = { 0 };
	own_lines_group(lines, (struct own_grouping[]){ { function_of, &function_times }, { line_of, &line_times } });
	for (size_t i = 0; i < ret->functions.count; i++)
		ret->functions.items[i].time = function_times.items[i];
	for (size_t i = 0; i < ret->lines.count; i++) {
		ret->lines.items[i].time = line_times.items[i];
		if (totals_compare(&line_times.items[i].nearest, &(struct totals){ 0 }) != 0)
			vec_add(&ret->hottest, &ret->lines.items[i]);
	}
	vec_sort(&ret->functions, compare_functions);
	vec_sort(&ret->hottest, compare_hottest);
	choose_listed(summary, ret);
}

void own_functions_clear(struct own_functions *functions)
{
	vec_free(&functions->functions);
	vec_free(&functions->lines);
	vec_free(&functions->hottest);
}
