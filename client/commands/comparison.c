#include "client/commands/comparison.h"

#include "client/analysis/scripts/original_lines.h"
#include "client/commands/commands.h"
#include "client/commands/output.h"
#include "client/commands/symbols/symbolize.h"
#include "client/render/render.h"
#include "common/text.h"

/* A comparison's diff, and what that borrows. */
struct model {
	struct view views[2]; /* they differ only in their phases */
	char *labels[2];
	VEC(struct profile *) profiles;
	VEC(struct analysis *) analyses;
	struct diff diff;
};

static void model_clear(struct model *model)
{
	diff_clear(&model->diff);
	vec_foreach(analysis, &model->analyses)
		analysis_free(*analysis);
	vec_foreach(profile, &model->profiles)
		profile_free(*profile);
	vec_free(&model->analyses);
	vec_free(&model->profiles);
	free(model->labels[0]);
	free(model->labels[1]);
}

void comparison_add(struct comparison *comparison, int side, const char *name, byte_vec *file, struct run_facts facts)
{
	vec_add(&comparison->runs[side], { text_sanitize(name), *file, facts });
	*file = (byte_vec){ 0 };
}

/* A run that counted twice would make its side look steadier than it is. */
int comparison_load(struct comparison *comparison, const struct options *options, int side, const char *name)
{
	_cleanup_vec_ byte_vec file = { 0 };
	int status = command_load(options, name, &file);
	if (status != 0)
		return status;
	vec_foreach(run, &comparison->runs[side])
		if (file.count > 0 && run->file.count == file.count &&
		    memcmp(run->file.items, file.items, file.count) == 0)
			return log_failure(EXIT_USAGE,
					   "%s and %s are the same run, which would hide the noise. Give it once.",
					   run->name, name);
	comparison_add(comparison, side, name, &file, (struct run_facts){ 0 });
	return 0;
}

void comparison_clear(struct comparison *comparison)
{
	for (int side = 0; side < 2; side++) {
		vec_foreach(run, &comparison->runs[side]) {
			free(run->name);
			vec_free(&run->file);
		}
		vec_free(&comparison->runs[side]);
	}
}

/* The runs get their symbols together, since a file of --symbols need match only one of them. */
static void add_symbols(struct comparison *comparison, const word_vec *paths)
{
	size_t firsts[2] = { 0, comparison->runs[0].count }, count = firsts[1] + comparison->runs[1].count;
	_cleanup_free_ byte_vec *files = xcalloc(count, sizeof(*files));
	for (int side = 0; side < 2; side++)
		for (size_t i = 0; i < comparison->runs[side].count; i++)
			files[firsts[side] + i] = comparison->runs[side].items[i].file;
	symbolize(paths, files, count);
	for (int side = 0; side < 2; side++)
		for (size_t i = 0; i < comparison->runs[side].count; i++)
			comparison->runs[side].items[i].file = files[firsts[side] + i];
}

static struct view view_of_side(const struct options *options, int side)
{
	struct view view = options->view;
	if (options->phases.count == 2)
		view.phase = options->phases.items[side];
	return view;
}

static int open_run(const char *name, const byte_vec *file, const struct view *view, struct profile **ret)
{
	struct failure failure;
	_cleanup_(profile_freep) struct profile *profile = NULL;
	if (profile_parse(cursor_of(file->items, file->count), &profile, &failure) < 0)
		return log_failure(EXIT_FAILURE, "cannot read %s: %s.", name, failure.message);
	_cleanup_free_ char *fault = time_selection_check(profile, view);
	if (fault)
		return log_failure(EXIT_FAILURE, "%s %s", name, fault);
	*ret = take_ptr(profile);
	return 0;
}

int comparison_check_phase(const struct options *options, int side, const char *name, const byte_vec *file)
{
	struct view view = view_of_side(options, side);
	_cleanup_(profile_freep) struct profile *profile = NULL;
	return view.phase ? open_run(name, file, &view, &profile) : 0;
}

static char *label_of(const char *label, const char *phase)
{
	if (!phase)
		return label ? xstrdup(label) : NULL;
	return label ? xasprintf("phase %s of %s", phase, label) : xasprintf("phase %s", phase);
}

static int open_runs(const struct comparison *comparison, struct model *model)
{
	for (int side = 0; side < 2; side++) {
		vec_foreach(run, &comparison->runs[side]) {
			struct profile *profile = NULL;
			if (open_run(run->name, &run->file, &model->views[side], &profile) != 0)
				return EXIT_FAILURE;
			vec_add(&model->profiles, profile);
		}
	}
	original_lines_apply(model->profiles.items, model->profiles.count, &model->views[0]);
	return 0;
}

/* The runs are added in the order in which they were opened. */
static int add_run(struct model *model, int side, const struct comparison_run *run, uint64_t operations)
{
	struct failure failure;
	const struct profile *profile = model->profiles.items[model->analyses.count];
	const struct view *views = model->views;
	const struct analysis *analysis = *vec_add(&model->analyses, analysis_new(profile, &views[side]));
	struct run_facts facts = run->facts;
	facts.operations = operations ?: facts.operations;
	facts.is_other_work = views[0].phase && !streq(views[0].phase, views[1].phase);
	if (diff_add_run(&model->diff, side, run->name, analysis, facts, &failure) < 0)
		return log_failure(EXIT_FAILURE, "%s", failure.message);
	return 0;
}

/* Fills a model that is all zeroes. Returns an exit status. */
static int make_model(struct comparison *comparison, const struct options *options, struct model *model)
{
	for (int side = 0; side < 2; side++) {
		model->views[side] = view_of_side(options, side);
		model->labels[side] = label_of(comparison->labels[side], model->views[side].phase);
	}
	model->diff = (struct diff){ .labels = { model->labels[0], model->labels[1] },
				     .is_interleaved = comparison->is_interleaved,
				     .has_gate = options->given & OPTIONS_GATE,
				     .allowed = options->fail_slower };
	add_symbols(comparison, &options->symbol_paths);
	if (open_runs(comparison, model) != 0)
		return EXIT_FAILURE;
	for (int side = 0; side < 2; side++)
		vec_foreach(run, &comparison->runs[side])
			if (add_run(model, side, run, options->operations[side] ?: options->operations[0]) != 0)
				return EXIT_FAILURE;
	diff_finish(&model->diff);
	if (model->diff.has_gate && model->diff.cost.basis == COST_UNKNOWN)
		return log_failure(EXIT_USAGE, "--fail-slower needs a cost. %s", model->diff.cost.why_unknown);
	return 0;
}

static int apply_fail_slower(const struct diff *diff)
{
	const struct ratio *total = &diff->cost.total;
	if (!diff->has_gate || !ratio_exceeds(total, diff->allowed))
		return EXIT_SUCCESS;
	return log_failure(EXIT_GATE, "the cost grew by %.1f%%, which is above --fail-slower %g.%s",
			   100 * (total->ratio - 1), 100 * diff->allowed,
			   total->has_interval ? "" : " With one run a side, the noise is unknown.");
}

static int apply_fail_above(const struct diff *diff, double allowed_share)
{
	const struct change *most = NULL;
	vec_foreach(change, &diff->methods)
		if (change_points(change) > (most ? change_points(most) : 100 * allowed_share))
			most = change;
	if (!most)
		return EXIT_SUCCESS;
	return log_failure(EXIT_GATE, "%s grew by %.2f points, which is above --fail-above.", most->name,
			   change_points(most));
}

static int apply_gates(const struct diff *diff, const struct options *options)
{
	int slower = apply_fail_slower(diff);
	int above = options->given & OPTIONS_DIFF ? apply_fail_above(diff, options->fail_above) : EXIT_SUCCESS;
	return slower ?: above;
}

int comparison_print(struct comparison *comparison, const struct options *options, FILE *out, struct ratio *ret_cost,
		     bool *ret_is_time)
{
	_cleanup_(model_clear) struct model model = { 0 };
	int status = make_model(comparison, options, &model);
	if (status != 0)
		return status;
	diff_report_print(&model.diff, out);
	*ret_cost = model.diff.cost.total;
	*ret_is_time = model.diff.cost.is_time;
	return apply_gates(&model.diff, options);
}

int comparison_report(struct comparison *comparison, const struct options *options)
{
	_cleanup_(model_clear) struct model model = { 0 };
	int status = make_model(comparison, options, &model);
	if (status != 0)
		return status;
	struct output output;
	if (output_open_report(&output, options, &model.views[0]) != 0)
		return EXIT_FAILURE;
	model.views[1].width = model.views[0].width;
	model.views[1].has_colour = model.views[0].has_colour;
	diff_report_print(&model.diff, output.stream);
	if (output_close(&output) != 0)
		return EXIT_FAILURE;
	return apply_gates(&model.diff, options);
}
