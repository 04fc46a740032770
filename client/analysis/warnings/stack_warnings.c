#include "client/analysis/warnings/stack_warnings.h"

#include "client/analysis/scripts/script_runtime.h"

#define SHARE_THAT_MATTERS 0.05
#define LEAST_SHARE_OF_A_CAUSE 0.005

/* Adds up the truncated stacks by the caveat of their marker, which is 0 in a profile that records no causes. */
static void count_causes(const struct summary *summary, struct totals_table *causes, struct totals *all)
{
	const struct profile *profile = summary->profile;
	_cleanup_free_ uint32_t *root_locations = xcalloc(MAX(profile->stack_count, 1), sizeof(*root_locations));
	for (uint32_t id = 1; id < profile->stack_count; id++) {
		struct profile_stack stack = profile_stack(profile, id);
		root_locations[id] = stack.parent ? root_locations[stack.parent] : stack.location;
	}
	vec_foreach(stack, &summary->sampled_stacks) {
		const struct profile_code *root = profile_code_at(profile, root_locations[*stack]);
		if (!streq(profile_method(profile, root->method), "[truncated]"))
			continue;
		totals_add_row(totals_table_at(causes, root->caveat, 0, 0), &summary->stack_totals, *stack);
		totals_add_row(all, &summary->stack_totals, *stack);
	}
	totals_table_sort(causes);
}

/* The text of the warning, with each cause and its share, or NULL if few stacks are truncated. */
static char *explain_truncation(const struct summary *summary)
{
	_cleanup_(totals_table_clear) struct totals_table causes = { 0 };
	struct totals all = { 0 };
	if (!summary->profile->has_stacks)
		return NULL;
	count_causes(summary, &causes, &all);
	double share = totals_share(&all, &summary->total, summary->main_event);
	if (share < SHARE_THAT_MATTERS)
		return NULL;

	char *text = xasprintf("%.1f%% of the stacks are [truncated].", 100 * share);
	vec_foreach(cause, &causes.rows) {
		share = totals_share(&cause->totals, &summary->total, summary->main_event);
		if (cause->key[0] == 0 || share < LEAST_SHARE_OF_A_CAUSE)
			continue;
		_cleanup_free_ char *before = text;
		text = xasprintf("%s %.1f%% of the samples %s", before, 100 * share,
				 summary->profile->caveats.items[cause->key[0]].message);
	}
	return text;
}

static double share_in_v8_interpreter(const struct summary *summary)
{
	const struct profile *profile = summary->profile;
	double share = 0;
	vec_foreach(row, &summary->methods.rows)
		if (streq(profile_string(profile, row->key[0]), INTERPRETER_ORIGIN) &&
		    script_name_is_of_v8(profile_method_name(profile, row->key[1])))
			share += totals_share(&row->totals, &summary->total, summary->main_event);
	return share;
}

/* Without stacks, nothing tells which function an interpreter was running. V8's has a caveat that says so. */
static void warn_about_interpreters(const struct summary *summary, warning_vec *warnings)
{
	const struct profile *profile = summary->profile;
	double in_jvm = 0, in_cpython = 0;
	vec_foreach(row, &summary->origins.rows) {
		const char *origin = profile_string(profile, row->key[0]);
		if (streq(origin, INTERPRETER_ORIGIN))
			in_jvm = totals_share(&row->totals, &summary->total, summary->main_event);
		else if (script_runtime_of_module(origin) == SCRIPT_CPYTHON)
			in_cpython += totals_share(&row->totals, &summary->total, summary->main_event);
	}
	if (in_jvm >= SHARE_THAT_MATTERS)
		in_jvm -= share_in_v8_interpreter(summary);
	if (in_jvm >= SHARE_THAT_MATTERS)
		warnings_add(
			warnings, "no-stacks",
			"%.1f%% of the samples are in the JVM's interpreter, and are listed by bytecode. For their "
			"Java methods and lines, record with --stacks.",
			100 * in_jvm);
	if (in_cpython >= SHARE_THAT_MATTERS && !profile_has_warning(profile, "python-unknown"))
		warnings_add(warnings, "no-stacks",
			     "%.1f%% of the samples are in CPython itself. For the Python functions and lines that it "
			     "runs, record with --stacks.",
			     100 * in_cpython);
}

void stack_warnings_find(const struct summary *summary, warning_vec *warnings)
{
	_cleanup_free_ char *truncation = explain_truncation(summary);
	if (truncation)
		warnings_add(warnings, "truncated-stacks", "%s", truncation);
	if (summary->view->format == FORMAT_COLLAPSED && !summary->profile->has_stacks)
		warnings_add(warnings, "no-stacks",
			     "The trial has no stacks, so each line is a single method. Start it with --stacks.");
	else if (!summary->profile->has_stacks)
		warn_about_interpreters(summary, warnings);
}
