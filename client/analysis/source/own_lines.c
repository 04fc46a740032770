#include "client/analysis/source/own_lines.h"

#include "client/analysis/self_place.h"

#define NO_ROW UINT32_MAX

/* What the walk keeps for each call frame on its path. */
struct step {
	uint32_t row;            /* NO_ROW unless the frame is an own line */
	uint32_t nearest;        /* the row of the innermost own line up to here, or NO_ROW */
	bool is_nearest_in_node; /* that line is in the same physical frame */
};

/* The walk of the call tree that finds the lines. A line's row is its index until they are sorted. */
struct walk {
	struct own_lines *lines;
	u32_vec on_path; /* for each row, how many steps are its */
	VEC(struct step) steps;
};

/* The walk that adds up the totals of groups of lines. */
struct group_walk {
	const struct own_lines *lines;
	const struct own_grouping *groupings;
	u32_vec on_path[OWN_GROUPINGS]; /* for each group, how many of `rows` are in it */
	u32_vec rows;                   /* for each call frame on the path, its line or NO_ROW */
};

static void add_weights(const struct profile *profile, struct totals *to, const struct call_weight *from)
{
	for (size_t event = 0; event < profile->event_count; event++) {
		to->samples[event] += from[event].samples;
		to->weight[event] += from[event].weight;
	}
}

static uint64_t key_of(uint32_t method, uint32_t line)
{
	return (uint64_t)method << 32 | line;
}

/* The index of a call frame's line, or NO_ROW if it is not an own line or has not been added. */
static uint32_t find_row(const struct own_lines *lines, const struct call_frame *call)
{
	if (call->line == 0 || !own_code_has_frame(lines->own, call->frame))
		return NO_ROW;
	const struct source_place *place = own_code_place(lines->own, call->frame);
	return (uint32_t)map_get(&lines->index, (uintptr_t)place, key_of(call->method, call->line)) - 1;
}

static uint32_t find_or_add_row(struct own_lines *lines, const struct call_frame *call)
{
	uint32_t row = find_row(lines, call);
	if (row != NO_ROW || call->line == 0 || !own_code_has_frame(lines->own, call->frame))
		return row;
	const struct source_place *place = own_code_place(lines->own, call->frame);
	uint32_t code = profile_location(lines->tree->profile, call->location).code;
	vec_add(&lines->lines, { call->method, call->line, place, code, call->file });
	map_put(&lines->index, (uintptr_t)place, key_of(call->method, call->line), lines->lines.count);
	return (uint32_t)lines->lines.count - 1;
}

static bool has_samples(const struct profile *profile, const struct call_weight *weights)
{
	for (size_t event = 0; event < profile->event_count; event++)
		if (weights[event].samples > 0)
			return true;
	return false;
}

static void charge_self(struct walk *walk, const struct step *step, const struct profile_code *code,
			const struct call_weight *self)
{
	const struct profile *profile = walk->lines->tree->profile;
	struct own_lines *sums = walk->lines;
	if (step->nearest == NO_ROW) {
		add_weights(profile, totals_table_at(&sums->strays, code->origin, 0, 0), self);
		return;
	}
	struct own_time *time = &sums->lines.items[step->nearest].time;
	add_weights(profile, &time->nearest, self);
	if (step->is_nearest_in_node)
		add_weights(profile, &time->self, self);
	add_weights(profile, step->is_nearest_in_node ? &sums->self : &sums->called, self);
}

static void enter_frame(void *context, const call_frame_vec *path, const struct call_weight *total,
			const struct call_weight *self)
{
	struct walk *walk = context;
	const struct profile *profile = walk->lines->tree->profile;
	const struct call_frame *call = &path->items[path->count - 1];
	struct step step =
		walk->steps.count ? walk->steps.items[walk->steps.count - 1] : (struct step){ .nearest = NO_ROW };
	step.row = find_or_add_row(walk->lines, call);
	/* The routine of an interpreted bytecode does the work of its line, as inlined code does. */
	if (step.is_nearest_in_node && !call->is_inlined)
		step.is_nearest_in_node = self && self_place_of(profile, call->node).is_interpreted;
	if (step.row != NO_ROW) {
		step.nearest = step.row;
		step.is_nearest_in_node = true;
		struct own_time *time = &walk->lines->lines.items[step.row].time;
		time->is_approximate |= call->is_approximate;
		uint32_t *on_path = vec_at(&walk->on_path, step.row);
		if ((*on_path)++ == 0)
			add_weights(profile, &time->total, total);
	}
	vec_add(&walk->steps, step);
	if (self && has_samples(profile, self))
		charge_self(walk, &step, profile_code_at(profile, call->location), self);
}

static void leave_frame(void *context, const call_frame_vec *path)
{
	struct walk *walk = context;
	uint32_t row = walk->steps.items[--walk->steps.count].row;
	if (row != NO_ROW)
		walk->on_path.items[row]--;
}

int own_time_compare(const struct own_time *a, const struct own_time *b)
{
	int order = totals_compare(&a->nearest, &b->nearest);
	return order ? order : totals_compare(&a->total, &b->total);
}

static int compare_lines(const void *a, const void *b)
{
	const struct own_line *x = a, *y = b;
	int order = totals_compare(&x->time.self, &y->time.self);
	if (order == 0)
		order = own_time_compare(&x->time, &y->time);
	if (order == 0)
		order = COMPARE(key_of(x->method, x->line), key_of(y->method, y->line));
	return order ? order : strcmp(x->place->name, y->place->name);
}

void own_lines_find(const struct call_tree *tree, struct own_code *own, struct own_lines *ret)
{
	*ret = (struct own_lines){ .tree = tree, .own = own };
	struct walk walk = { ret };
	call_tree_walk(tree, &(struct call_visitor){ enter_frame, leave_frame }, &walk);
	vec_free(&walk.on_path);
	vec_free(&walk.steps);
	vec_sort(&ret->lines, compare_lines);
	for (size_t i = 0; i < ret->lines.count; i++) {
		const struct own_line *line = &ret->lines.items[i];
		map_put(&ret->index, (uintptr_t)line->place, key_of(line->method, line->line), i + 1);
	}
	totals_table_sort(&ret->strays);
}

void own_lines_clear(struct own_lines *lines)
{
	vec_free(&lines->lines);
	totals_table_clear(&lines->strays);
	map_clear(&lines->index);
}

static void enter_groups(void *context, const call_frame_vec *path, const struct call_weight *total,
			 const struct call_weight *self)
{
	struct group_walk *walk = context;
	uint32_t row = *vec_add(&walk->rows, find_row(walk->lines, &path->items[path->count - 1]));
	for (size_t i = 0; i < OWN_GROUPINGS && row != NO_ROW; i++) {
		uint32_t group = walk->groupings[i].groups[row];
		if ((*vec_at(&walk->on_path[i], group))++ == 0)
			add_weights(walk->lines->tree->profile, &walk->groupings[i].ret->items[group].total, total);
	}
}

static void leave_groups(void *context, const call_frame_vec *path)
{
	struct group_walk *walk = context;
	uint32_t row = walk->rows.items[--walk->rows.count];
	for (size_t i = 0; i < OWN_GROUPINGS && row != NO_ROW; i++)
		walk->on_path[i].items[walk->groupings[i].groups[row]]--;
}

void own_lines_group(const struct own_lines *lines, const struct own_grouping groupings[OWN_GROUPINGS])
{
	for (size_t i = 0; i < OWN_GROUPINGS; i++) {
		vec_foreach(line, &lines->lines) {
			struct own_time *time =
				vec_at(groupings[i].ret, groupings[i].groups[line - lines->lines.items]);
			totals_add(&time->self, &line->time.self);
			totals_add(&time->nearest, &line->time.nearest);
			time->is_approximate |= line->time.is_approximate;
		}
	}
	struct group_walk walk = { lines, groupings };
	call_tree_walk(lines->tree, &(struct call_visitor){ enter_groups, leave_groups }, &walk);
	for (size_t i = 0; i < OWN_GROUPINGS; i++)
		vec_free(&walk.on_path[i]);
	vec_free(&walk.rows);
}
