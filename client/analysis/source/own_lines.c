#include "client/analysis/source/own_lines.h"

#include "client/analysis/self_place.h"

#define NO_ROW UINT32_MAX

/* What the walk keeps for each call frame on its path. */
struct step {
	uint32_t row;            /* NO_ROW unless the frame is an own line */
	uint32_t nearest;        /* the row of the innermost own line up to here, or NO_ROW */
	bool is_nearest_in_node; /* that line is in the same physical frame */
};

/* A walk of the call tree that adds each own line's samples to a row of `times`. */
struct walk {
	const struct own_lines *lines;
	struct own_lines *growing; /* the same, in the walk that finds the lines; there a line's index is its row */
	const uint32_t *groups;    /* in a later walk, each line's row */
	own_time_vec *times;
	u32_vec on_path; /* for each row, how many steps are its */
	u32_vec frames;  /* the inline frames of the current node that are still to be entered, innermost first */
	VEC(struct step) steps;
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

/* The inline frame that a call frame was made from, or 0. */
static uint32_t next_frame(struct walk *walk, const struct call_frame *call)
{
	const struct profile *profile = walk->lines->tree->profile;
	if (!call->is_inlined)
		for (uint32_t id = profile_location(profile, call->location).frame; id != 0;
		     id = profile_frame(profile, id).parent)
			vec_add(&walk->frames, id);
	return walk->frames.count > 0 ? walk->frames.items[--walk->frames.count] : 0;
}

static uint32_t row_of(struct walk *walk, const struct call_frame *call)
{
	uint32_t frame = next_frame(walk, call);
	if (call->line == 0 || !own_code_has_frame(walk->lines->own, frame))
		return NO_ROW;
	const struct source_place *place = own_code_place(walk->lines->own, frame);
	uint64_t key = key_of(call->method, call->line), found = map_get(&walk->lines->index, (uintptr_t)place, key);
	if (!walk->growing)
		return walk->groups[found - 1];
	if (!found) {
		uint32_t code = profile_location(walk->lines->tree->profile, call->location).code;
		uint32_t file = profile_frame(walk->lines->tree->profile, frame).file;
		vec_add(&walk->growing->lines, { call->method, call->line, place, code, file });
		found = walk->growing->lines.count;
		map_put(&walk->growing->index, (uintptr_t)place, key, found);
	}
	return (uint32_t)found - 1;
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
	struct own_lines *sums = walk->growing;
	if (step->nearest == NO_ROW) {
		if (sums)
			add_weights(profile, totals_table_at(&sums->strays, code->origin, 0, 0), self);
		return;
	}
	struct own_time *time = &walk->times->items[step->nearest];
	add_weights(profile, &time->nearest, self);
	if (step->is_nearest_in_node)
		add_weights(profile, &time->self, self);
	if (sums)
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
	step.row = row_of(walk, call);
	/* The routine of an interpreted bytecode does the work of its line, as inlined code does. */
	if (step.is_nearest_in_node && !call->is_inlined)
		step.is_nearest_in_node = self && self_place_of(profile, call->node).is_interpreted;
	if (step.row != NO_ROW) {
		step.nearest = step.row;
		step.is_nearest_in_node = true;
		struct own_time *time = vec_at(walk->times, step.row);
		uint32_t *on_path = vec_at(&walk->on_path, step.row);
		if ((*on_path)++ == 0)
			add_weights(profile, &time->total, total);
	}
	vec_add(&walk->steps, step);
	if (step.row != NO_ROW && call->is_approximate)
		walk->times->items[step.row].is_approximate = true;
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

static void run_walk(struct walk walk)
{
	call_tree_walk(walk.lines->tree, &(struct call_visitor){ enter_frame, leave_frame }, &walk);
	vec_free(&walk.on_path);
	vec_free(&walk.frames);
	vec_free(&walk.steps);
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
	_cleanup_vec_ own_time_vec times = { 0 };
	*ret = (struct own_lines){ .tree = tree, .own = own };
	run_walk((struct walk){ .lines = ret, .growing = ret, .times = &times });
	for (size_t i = 0; i < times.count; i++)
		ret->lines.items[i].time = times.items[i];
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

void own_lines_group(const struct own_lines *lines, const uint32_t *groups, own_time_vec *ret)
{
	run_walk((struct walk){ .lines = lines, .groups = groups, .times = ret });
}
