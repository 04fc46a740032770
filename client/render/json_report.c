/* --format json. Scripts and the JMH profiler read it, so its keys never change: a code's origin is "source" here. */

#include "client/analysis/code/listing.h"
#include "client/render/json.h"
#include "client/render/render.h"
#include "client/render/sections.h"

static json_t *make_instruction(const struct summary *summary, const struct profile_code *code,
				const struct instruction *instruction)
{
	char hex[2 * MAX_INSTRUCTION_BYTES + 1] = "";
	for (size_t i = 0; i < instruction->bytes.left; i++)
		snprintf(hex + 2 * i, sizeof(hex) - 2 * i, "%02x", instruction->bytes.at[i]);
	_cleanup_free_ char *comment = instruction_comment(instruction);
	json_t *frames = json_array();
	json_append_frames(frames, summary->profile, instruction->frame, code->has_approximate_lines);
	json_t *object = json_pack("{so ss ss ss so}", "address", json_address(instruction->address), "bytes", hex,
				   "text", instruction->text, "comment", comment, "frames", frames);
	if (code->path)
		json_object_set_new(object, "file_address",
				    json_address(instruction->address - code->address + code->file_address));
	return json_with_totals(summary, object, instruction->totals);
}

static json_t *make_table(const struct summary *summary, const struct totals_table *table,
			  json_t *(*make)(const struct profile *, const uint32_t *));

static json_t *make_caller(const struct profile *profile, const uint32_t *key)
{
	const struct profile_code *code = profile_code_at(profile, key[0]);
	json_t *frames = json_array();
	json_append_frames(frames, profile, profile_location(profile, key[0]).frame, false);
	return json_pack("{ss ss so}", "source", profile_string(profile, code->origin), "method",
			 profile_method(profile, code->method), "frames", frames);
}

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
	json_with_totals(summary, object, &region->totals);

	json_t *instructions = json_array();
	_cleanup_(listing_clear) struct listing listing = { 0 };
	if (region->is_listed)
		listing_make(summary, region, &listing);
	vec_foreach(instruction, &listing.instructions)
		json_array_append_new(instructions, make_instruction(summary, code, instruction));
	json_object_set_new(object, "instructions", instructions);
	if (region->is_listed && profile->has_stacks) {
		_cleanup_(totals_table_clear) struct totals_table callers = { 0 };
		regions_callers(summary, region, &callers);
		json_object_set_new(object, "callers", make_table(summary, &callers, make_caller));
	}
	return object;
}

static json_t *make_method(const struct profile *profile, const uint32_t *key)
{
	return json_pack("{ss ss}", "source", profile_string(profile, key[0]), "method",
			 profile_method(profile, key[1]));
}

static json_t *make_inlined_method(const struct profile *profile, const uint32_t *key)
{
	return json_pack("{ss}", "method", profile_method(profile, key[0]));
}

static json_t *make_line(const struct profile *profile, const uint32_t *key)
{
	return json_pack("{ss ss so}", "method", profile_method(profile, key[0]), "file",
			 profile_string(profile, key[1]), "line", json_count(key[2]));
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
	return json_pack("{so so ss so}", "pid", json_count(profile_process(profile, thread->process)->pid), "tid",
			 json_count(thread->tid), "name", thread->name, "cpu_ns", json_count(thread->cpu_ns));
}

static json_t *make_table(const struct summary *summary, const struct totals_table *table,
			  json_t *(*make)(const struct profile *, const uint32_t *))
{
	json_t *list = json_array();
	vec_foreach(row, &table->rows)
		json_array_append_new(list, json_with_totals(summary, make(summary->profile, row->key), &row->totals));
	return list;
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
	const Hotasm__Trial *trial = summary->profile->trial;
	json_t *warnings = json_array(), *regions = json_array();
	vec_foreach(warning, &analysis->warnings)
		json_array_append_new(warnings, json_warning(warning));
	vec_foreach(region, &analysis->regions)
		json_array_append_new(regions, make_region(summary, region));

	json_t *report =
		json_pack("{si so so so so}", "format", JSON_FORMAT_VERSION, "trial",
			  json_trial(trial, summary->to_ns - summary->from_ns, trial->delay_ns + summary->from_ns),
			  "events", make_events(summary), "warnings", warnings, "regions", regions);
	json_object_set_new(report, "methods", make_table(summary, &summary->methods, make_method));
	json_object_set_new(report, "inlined_methods", make_table(summary, &summary->inlined, make_inlined_method));
	json_object_set_new(report, "lines", make_table(summary, &summary->lines, make_line));
	json_object_set_new(report, "sources", make_table(summary, &summary->origins, make_origin));
	json_object_set_new(report, "processes", json_processes(analysis));
	json_object_set_new(report, "threads", make_table(summary, &summary->threads, make_thread));
	json_object_set_new(report, "totals", make_table(summary, &analysis->method_totals, make_inlined_method));
	json_object_set_new(report, "states", make_table(summary, &summary->states, make_state));
	json_object_set_new(report, "thread_states", make_table(summary, &summary->thread_states, make_thread_state));
	json_object_set_new(report, "own_lines", json_own_lines(analysis));
	json_object_set_new(report, "loops", json_loops(analysis));
	json_print(report, out);
}
