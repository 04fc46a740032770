/* The JSON's "loops". */
#include "client/render/sections.h"

static json_t *make_loop(const struct summary *summary, const struct loop *loop)
{
	const struct profile *profile = summary->profile;
	const struct profile_code *code = profile_code(profile, loop->code);
	json_t *object = json_pack(
		"{ss ss ss so so so}", "source", profile_string(profile, code->origin), "method",
		profile_method(profile, code->method), "detail", profile_string(profile, code->detail), "start",
		json_address(code->address + loop->start), "end", json_address(code->address + loop->end), "header",
		json_address(code->address + loop->header));
	if (code->path)
		json_object_set_new(object, "file_address", json_address(code->file_address + loop->start));

	struct profile_frame line = profile_frame(profile, loop_line_frame(loop));
	if (line.line)
		json_object_update_new(object, json_pack("{ss so}", "file", profile_string(profile, line.file), "line",
							 json_count(line.line)));
	json_t *frames = json_array();
	json_append_frames(frames, profile, loop->frame, code->has_approximate_lines);
	json_object_set_new(object, "frames", frames);

	const struct {
		const char *key;
		uint32_t value;
	} figures[] = {
		{ "number", loop->number },
		{ "outer", loop->outer_number },
		{ "depth", loop->depth },
		{ "instructions", loop->instructions },
		{ "vector_bits", loop->vector_bits },
		{ "loads", loop->loads },
		{ "stores", loop->stores },
		{ "stack_accesses", loop->stack_accesses },
		{ "calls", loop->calls },
		{ "sampled_stack_accesses", loop->sampled_stack_accesses },
		{ "sampled_calls", loop->sampled_calls },
		{ "divisions", loop->divisions },
		{ "locked", loop->locked },
	};
	for (size_t i = 0; i < ARRAY_SIZE(figures); i++)
		json_object_set_new(object, figures[i].key, json_count(figures[i].value));
	json_object_update_new(object,
			       json_pack("{sb sb sb sb so}", "scalable_vectors", loop->has_scalable_vectors,
					 "vector_moves_only", loop->vector_bits && !loop->computes_in_vectors,
					 "jump_table", loop->has_jump_table, "several_entries", loop->has_side_entry,
					 "self", json_with_totals(summary, json_object(), &loop->self)));
	if (profile->has_stacks)
		json_object_set_new(object, "total", json_with_totals(summary, json_object(), &loop->with_callees));
	return json_with_totals(summary, object, &loop->totals);
}

json_t *json_loops(const struct analysis *analysis)
{
	json_t *list = json_array();
	vec_foreach(loop, &analysis->loops.list)
		json_array_append_new(list, make_loop(analysis->summary, loop));
	return list;
}
