/* A diff as JSON, which docs/formats.md describes. */

#include <math.h>

#include "client/render/diff/diff_formats.h"
#include "client/render/diff/diff_tables.h"
#include "client/render/diff/verdict.h"
#include "client/render/groups/phases_report.h"
#include "client/render/json.h"
#include "common/text.h"

/* Jansson has no value for an infinity. */
static json_t *number_or_null(bool is_known, double value)
{
	return (is_known ? json_real(value) : NULL) ?: json_null();
}

static json_t *text_or_null(const char *text)
{
	_cleanup_free_ char *safe = text ? text_sanitize(text) : NULL;
	return safe ? json_string(safe) : json_null();
}

static json_t *describe_ratio(const struct ratio *ratio)
{
	bool has_interval = ratio->has_interval && ratio->ratio > 0;
	return json_pack("{so so so so so}", "before", number_or_null(true, ratio->values[0]), "after",
			 number_or_null(true, ratio->values[1]), "ratio",
			 number_or_null(ratio->ratio > 0, ratio->ratio), "low",
			 number_or_null(has_interval, ratio->low), "high", number_or_null(has_interval, ratio->high));
}

static json_t *describe_time(const struct ratio *ratio)
{
	return ratio->is_known ? describe_ratio(ratio) : json_null();
}

static json_t *describe_cost(const struct cost *cost)
{
	static const char *const sources[] = {
		[COST_FROM_SAMPLES] = "samples",
		[COST_FROM_CPU_TIME] = "cpu-time",
		[COST_FROM_COUNTER] = "counter",
	};
	if (cost->basis == COST_UNKNOWN)
		return json_null();
	json_t *object =
		json_pack("{ss ss ss}", "unit", cost->unit, "event", cost->event, "source", sources[cost->source]);
	json_object_update_new(object, describe_ratio(&cost->total));
	return object;
}

static json_t *describe_counters(const struct cost *cost)
{
	json_t *list = json_array();
	vec_foreach(counter, &cost->counters) {
		json_t *object = json_pack("{ss sb}", "name", counter->name, "quotient", counter->is_quotient);
		json_object_update_new(object, describe_ratio(&counter->ratio));
		json_array_append_new(list, object);
	}
	return list;
}

static json_t *describe_gate(const struct diff *diff)
{
	if (!diff->has_gate)
		return json_null();
	return json_pack("{sf sb}", "percent", 100 * diff->allowed, "failed",
			 ratio_exceeds(&diff->cost.total, diff->allowed));
}

static json_t *describe_verdict(const struct diff *diff)
{
	_cleanup_(verdict_text_clear) struct verdict_text verdict = verdict_text_make(diff);
	const char *advice = diff->cost.why_unknown ?: verdict.advice;
	_cleanup_free_ char *message =
		xasprintf("%s: %s%s%s", verdict.headline, verdict.finding, advice ? " " : "", advice ?: "");
	return json_pack("{ss so}", "code", verdict.code, "message", text_or_null(message));
}

static json_t *describe_inlining(const struct inlining_note *note)
{
	static const char *const codes[] = {
		[INLINING_NOW_INLINED] = "now-inlined",
		[INLINING_NO_LONGER_INLINED] = "no-longer-inlined",
		[INLINING_NOW_INLINES] = "now-inlines",
		[INLINING_NO_LONGER_INLINES] = "no-longer-inlines",
	};
	return json_pack("{ss ss so sf sb sb}", "change", codes[note->change], "method", note->other, "more",
			 json_count(note->more), "share", note->share, "approximate", note->is_approximate, "inferred",
			 note->is_inferred);
}

static json_t *describe_change(const struct change *change, const char *name_field, bool has_cost)
{
	json_t *row = json_pack("{ss ss* s[oo] s[ff] s[oo] sf sb}", name_field, change->name, "line", change->place,
				"samples", json_count(change->samples[0]), json_count(change->samples[1]), "percent",
				100 * change->shares[0], 100 * change->shares[1], "cpu_ns",
				number_or_null(!isnan(change->cpu_ns[0]), change->cpu_ns[0]),
				number_or_null(!isnan(change->cpu_ns[1]), change->cpu_ns[1]), "change",
				change_points(change), "noise", change->is_share_noise);
	if (has_cost) {
		json_object_set_new(row, "cost", json_pack("[ff]", change->costs[0], change->costs[1]));
		json_object_set_new(row, "cost_noise", json_boolean(change->is_noise));
	}
	if (change->inlining.change != INLINING_SAME)
		json_object_set_new(row, "inlining", describe_inlining(&change->inlining));
	return row;
}

/* Scripts rely on the order by share, whether or not there is a cost. */
static json_t *describe_changes(const struct diff *diff, const change_vec *changes, const char *name_field)
{
	_cleanup_vec_ change_vec sorted = { 0 };
	vec_append(&sorted, changes->items, changes->count);
	changes_sort_by_share(&sorted);
	json_t *list = json_array();
	vec_foreach(change, &sorted)
		json_array_append_new(list, describe_change(change, name_field, diff->cost.basis != COST_UNKNOWN));
	return list;
}

static json_t *describe_run(const struct diff_run *run, bool has_cost)
{
	return json_pack("{so so so so so so sb}", "name", text_or_null(run->name), "samples", json_count(run->samples),
			 "operations", run->operations ? json_count(run->operations) : json_null(), "cost",
			 number_or_null(has_cost, run->cost), "wall_ns", number_or_null(run->wall_ns > 0, run->wall_ns),
			 "cpu_ns", number_or_null(run->cpu_ns > 0, run->cpu_ns), "disturbed", run->is_disturbed);
}

static json_t *describe_side(const struct diff *diff, int side)
{
	json_t *object = json_selected_trial(diff->sides[side]->summary);
	json_t *runs = json_array();
	vec_foreach(run, &diff->runs[side])
		json_array_append_new(runs, describe_run(run, diff->cost.basis != COST_UNKNOWN));
	json_object_set_new(object, "label", text_or_null(diff->labels[side]));
	json_object_set_new(object, "runs", runs);
	return object;
}

static json_t *describe_warnings(const struct diff *diff)
{
	json_t *list = json_array();
	vec_foreach(warning, &diff->warnings)
		json_array_append_new(list, json_warning(warning));
	for (int side = 0; side < 2; side++) {
		vec_foreach(warning, &diff->side_warnings[side]) {
			json_t *object = json_warning(warning);
			json_object_set_new(object, "side", json_string(diff_side_names[side]));
			json_array_append_new(list, object);
		}
	}
	return list;
}

void diff_json_print(const struct diff *diff, FILE *out)
{
	json_t *report = json_pack("{si}", "format", JSON_FORMAT_VERSION);
	json_object_set_new(report, "verdict", describe_verdict(diff));
	json_object_set_new(report, "fail_slower", describe_gate(diff));
	json_object_set_new(report, "cost", describe_cost(&diff->cost));
	json_object_set_new(report, "cpu_ns", describe_time(&diff->cost.cpu_ns));
	json_object_set_new(report, "wall_ns", describe_time(&diff->cost.wall_ns));
	json_object_set_new(report, "counters", describe_counters(&diff->cost));
	for (int side = 0; side < 2; side++)
		json_object_set_new(report, diff_side_names[side], describe_side(diff, side));
	json_object_set_new(report, "methods", describe_changes(diff, &diff->methods, "method"));
	json_object_set_new(report, "sources", describe_changes(diff, &diff->origins, "source"));
	json_object_set_new(report, "lines", describe_changes(diff, &diff->lines, "method"));
	json_object_set_new(report, "own_lines", describe_changes(diff, &diff->own_lines, "method"));
	json_object_set_new(report, "listing_method", text_or_null(diff->shown_name));
	json_object_set_new(report, "warnings", describe_warnings(diff));
	fputc('{', out);
	json_write(report, JSON_EMBED, out);
	fputc(',', out);
	aligned_listing_write_json(diff->alignment, diff_cost_writer(diff), out);
	fputs("}\n", out);
}
