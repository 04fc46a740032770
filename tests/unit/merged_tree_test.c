#include "tests/unit/test.h"

#include "client/analysis/diff/merged_tree.h"
#include "tests/unit/replay.h"
#include "tests/unit/sketch.h"

struct runs {
	struct view view;
	VEC(struct profile *) profiles;
	VEC(struct analysis *) analyses;
	struct diff diff;
	struct merged_tree tree;
};

static void runs_clear(struct runs *runs)
{
	merged_tree_clear(&runs->tree);
	diff_clear(&runs->diff);
	vec_foreach(analysis, &runs->analyses)
		analysis_free(*analysis);
	vec_foreach(profile, &runs->profiles)
		profile_free(*profile);
	vec_free(&runs->analyses);
	vec_free(&runs->profiles);
}

struct stack {
	uint64_t samples;
	const char *frames;
};

/* Each run is one operation, so its cost is its samples. The list ends with zeroes. */
static void add_run(struct runs *runs, int side, const struct stack *stacks)
{
	_cleanup_(sketch_clear) struct sketch sketch = sketch_new();
	for (; stacks->frames; stacks++)
		sketch_sample(&sketch, stacks->samples, stacks->frames);
	_cleanup_vec_ byte_vec bytes = { 0 };
	vec_reserve(&bytes, hotasm__profile__get_packed_size(sketch.message));
	bytes.count = hotasm__profile__pack(sketch.message, bytes.items);
	struct profile *profile = *vec_add(&runs->profiles, replay_open(cursor_of(bytes.items, bytes.count), 1));
	struct analysis *analysis = *vec_add(&runs->analyses, analysis_new(profile, &runs->view));
	struct failure failure;
	assert_int_equal(
		diff_add_run(&runs->diff, side, "run", analysis, (struct run_facts){ .operations = 1 }, &failure), 0);
}

static void merge(struct runs *runs)
{
	diff_finish(&runs->diff);
	merged_tree_make(&runs->diff, &runs->tree);
}

/* The node of a call from `parent`, or 0. */
static uint32_t callee(const struct merged_tree *tree, uint32_t parent, const char *name)
{
	for (uint32_t id = 1; id < tree->nodes.count; id++)
		if (tree->nodes.items[id].parent == parent && streq(tree->totals.items[id].name, name))
			return id;
	return 0;
}

static void expect(const struct merged_tree *tree, uint32_t id, double before, double after, bool is_noise)
{
	assert_int_not_equal(id, 0);
	assert_float_equal(tree->totals.items[id].costs[0], before, 0.01);
	assert_float_equal(tree->totals.items[id].costs[1], after, 0.01);
	assert_int_equal(tree->totals.items[id].is_noise, is_noise);
}

TEST(a_merged_tree_has_each_sides_mean_cost_for_every_path)
{
	_cleanup_(runs_clear) struct runs runs = { VIEW_DEFAULTS };
	for (uint64_t more = 0; more <= 20; more += 10) {
		add_run(&runs, 0,
			(struct stack[]){ { 1000 + more, "main m.c 1 > work m.c 5 + step m.c 9" },
					  { 1000, "main m.c 2 > gone m.c 20" },
					  { 600, "main m.c 3 > same m.c 30" },
					  { 400, "main m.c 4 > same m.c 30" },
					  { 0 } });
		add_run(&runs, 1,
			(struct stack[]){ { 3000, "main m.c 1 > work m.c 5 > step.isra.0 m.c 9" },
					  { 1000 + more, "main m.c 3 > same m.c 30" },
					  { 500, "main m.c 1 > work m.c 6 > same m.c 30" },
					  { 0 } });
	}
	merge(&runs);
	const struct merged_tree *tree = &runs.tree;
	uint32_t top = callee(tree, 0, "main"), work = callee(tree, top, "work");
	expect(tree, top, 3010, 4510, false);
	expect(tree, work, 1010, 3500, false);
	expect(tree, callee(tree, top, "gone"), 1000, 0, false);
	expect(tree, callee(tree, top, "same"), 1000, 1010, true);
	expect(tree, callee(tree, work, "same"), 0, 500, false);
	assert_int_equal(tree->nodes.count, 7);

	uint32_t step = callee(tree, work, "step") ?: callee(tree, work, "step.isra.0");
	expect(tree, step, 1010, 3000, false);
	assert_false(tree->nodes.items[step].is_ever_called[0]);
	assert_true(tree->nodes.items[step].is_ever_called[1]);
}

TEST(a_frame_too_small_to_draw_stays_in_its_callers_total)
{
	_cleanup_(runs_clear) struct runs runs = { VIEW_DEFAULTS };
	for (int side = 0; side < 2; side++)
		add_run(&runs, side,
			(struct stack[]){
				{ 99999, "main m.c 1" }, { 1, "main m.c 2 > tiny m.c 7 > tinier m.c 8" }, { 0 } });
	merge(&runs);
	assert_int_equal(runs.tree.nodes.count, 2);
	assert_false(runs.tree.is_incomplete);
	expect(&runs.tree, callee(&runs.tree, 0, "main"), 100000, 100000, true);
}
