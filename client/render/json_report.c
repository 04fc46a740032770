/* --format json. Scripts and the JMH profiler read it, so its keys never change: a code's origin is "source" here. */

#include "client/render/code/code_sections.h"
#include "client/render/counters_report.h"
#include "client/render/groups/containers_report.h"
#include "client/render/groups/phases_report.h"
#include "client/render/java/allocation_report.h"
#include "client/render/java/history_report.h"
#include "client/render/java/java_states_report.h"
#include "client/render/json.h"
#include "client/render/render.h"
#include "client/render/sections.h"

static json_t *make_region(const struct summary *summary, const struct region *region)
{
	const struct profile *profile = summary->profile;
	const struct profile_code *code = profile_code(profile, region->code);
	json_t *object = json_pack(
		"{ss ss ss so so}", "source", profile_string(profile, code->origin), "method",
		profile_method(profile, code->method), "detail", profile_string(profile, code->detail), "start",
		json_address(code->address + region->start), "end", json_address(code->address + region->end));
	if (code->path)
		json_object_update_new(object,
				       json_pack("{ss ss so so}", "path", profile_string(profile, code->path),
						 "build_id", profile_string(profile, code->build_id), "file_address",
						 json_address(code->file_address + region->start), "file_offset",
						 json_address(code->file_offset + region->start)));
	json_add_history(object, profile, code);
	json_with_totals(summary, object, &region->totals);

	return object;
}

static json_t *make_method(const struct profile *profile, const uint32_t *key)
{
	return json_pack("{ss ss}", "source", profile_string(profile, key[0]), "method",
			 profile_method(profile, key[1]));
}

static json_t *make_origin(const struct profile *profile, const uint32_t *key)
{
	return json_pack("{ss}", "source", profile_string(profile, key[0]));
}

static json_t *make_state(const struct profile *profile, const uint32_t *key)
{
	return json_pack("{ss}", "state", profile_state_name(key[0]));
}

static json_t *make_thread_state(const struct profile *profile, const uint32_t *key)
{
	return json_pack("{so ss}", "tid", json_count(profile_thread(profile, key[0])->tid), "state",
			 profile_state_name(key[1]));
}

static json_t *make_thread(const struct profile *profile, const uint32_t *key)
{
	const struct profile_thread *thread = profile_thread(profile, key[0]);
	json_t *object =
		json_pack("{so so ss so}", "pid", json_count(profile_process(profile, thread->process)->pid), "tid",
			  json_count(thread->tid), "name", thread->name, "cpu_ns", json_count(thread->cpu_ns));
	return json_with_allocated(object, thread);
}

static json_t *make_table(const struct summary *summary, const struct totals_table *table,
			  json_t *(*make)(const struct profile *, const uint32_t *))
{
	json_t *list = json_array();
	vec_foreach(row, &table->rows)
		json_array_append_new(list, json_with_totals(summary, make(summary->profile, row->key), &row->totals));
	return list;
}

/* A profile does not have these figures by phase. */
static void remove_undivided(json_t *list)
{
	for (size_t i = 0; i < json_array_size(list); i++) {
		json_object_set_new(json_array_get(list, i), "cpu_ns", json_null());
		json_object_del(json_array_get(list, i), "allocated");
	}
}

static json_t *make_events(const struct summary *summary)
{
	const struct profile *profile = summary->profile;
	json_t *events = json_array();
	for (size_t i = 0; i < profile->event_count; i++) {
		json_t *event = json_pack(
			"{ss so so so so}", "name", profile->trial->events[i], "samples",
			json_count(summary->total.samples[i]), "lost", json_count(profile->events[i].lost), "count",
			json_count(summary->total.weight[i]), "precise", json_count(profile->events[i].precise));
		if (summary->view->operations)
			json_object_set_new(
				event, "per_operation",
				json_real((double)summary->total.weight[i] / (double)summary->view->operations));
		json_array_append_new(events, event);
	}
	return events;
}

void json_report_print(const struct analysis *analysis, FILE *out)
{
	const struct summary *summary = analysis->summary;
	json_t *warnings = json_array();
	vec_foreach(warning, &analysis->warnings)
		json_array_append_new(warnings, json_warning(warning));

	json_t *report =
		json_pack("{si so so so so}", "format", JSON_FORMAT_VERSION, "trial", json_selected_trial(summary),
			  "events", make_events(summary), "warnings", warnings, "regions", json_null());
	json_object_set_new(report, "methods", make_table(summary, &summary->methods, make_method));
	json_object_update_new(report, json_line_totals(analysis));
	json_object_set_new(report, "sources", make_table(summary, &summary->origins, make_origin));
	json_object_set_new(report, "phases", json_phases(summary));
	json_object_set_new(report, "containers", json_containers(summary));
	json_object_set_new(report, "processes", json_processes(analysis));
	json_object_set_new(report, "threads", make_table(summary, &summary->threads, make_thread));
	json_object_set_new(report, "totals", json_method_totals(analysis));
	json_object_set_new(report, "states", make_table(summary, &summary->states, make_state));
	json_object_set_new(report, "thread_states", make_table(summary, &summary->thread_states, make_thread_state));
	if (summary->time.has_other_phases) {
		remove_undivided(json_object_get(report, "processes"));
		remove_undivided(json_object_get(report, "threads"));
	}
	json_add_counters(report, summary);
	json_add_allocations(report, analysis);
	json_add_java_states(report, summary);
	json_object_set_new(report, "own_lines", json_own_lines(analysis));
	json_object_set_new(report, "loops", json_loops(analysis));
	json_print_with_regions(report, analysis, make_region, out);
}
