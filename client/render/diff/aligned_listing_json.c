/* The JSON of aligned_listing.h. A method can have 100,000 rows, so they are written one at a time. */

#include "client/render/diff/aligned_listing.h"
#include "client/render/json.h"

static const char *const change_names[] = {
	[ALIGNED_SAME] = "same",       [ALIGNED_CHANGED] = "changed", [ALIGNED_ADDED] = "added",
	[ALIGNED_REMOVED] = "removed", [ALIGNED_UNKNOWN] = "unknown",
};

static const char *const kind_names[] = {
	[LOOP_CHANGE_TIER] = "tier",
	[LOOP_CHANGE_LOOP] = "loop",
	[LOOP_CHANGE_VECTOR_WIDTH] = "vector_width",
	[LOOP_CHANGE_UNROLLING] = "unrolling",
	[LOOP_CHANGE_INLINING] = "inlining",
	[LOOP_CHANGE_CALLS] = "calls",
	[LOOP_CHANGE_STACK_TRAFFIC] = "stack_traffic",
	[LOOP_CHANGE_DIVISIONS] = "divisions",
	[LOOP_CHANGE_LOCKED] = "locked",
	[LOOP_CHANGE_INSTRUCTIONS] = "instructions",
};

/* As in a report's regions, with its share and its cost. */
static json_t *json_instruction(const struct aligned_words *words, const struct aligned_row *row, int side)
{
	const struct alignment *alignment = words->alignment;
	const struct code_version *version = &alignment->versions[side];
	const struct version_instruction *item = row->sides[side];
	if (!item)
		return json_null();
	const struct profile_code *code = version->listing.code;
	const struct instruction *instruction = item->instruction;
	char bytes[2 * MAX_INSTRUCTION_BYTES + 1] = "";
	for (size_t i = 0; i < MIN(instruction->bytes.left, MAX_INSTRUCTION_BYTES); i++)
		snprintf(bytes + 2 * i, 3, "%02x", instruction->bytes.at[i]);
	_cleanup_free_ char *start = instruction_comment(instruction), *call = aligned_call_text(words, item);
	const char *separator = instruction->operand ? ", " : "; ";
	_cleanup_free_ char *comment = xasprintf("%s%s%s", start, start[0] && call ? separator : "", call ?: "");
	json_t *frames = json_array();
	json_append_frames(frames, code_version_profile(version), instruction->frame, code->has_approximate_lines);
	json_t *object =
		json_pack("{so ss ss ss so sf so sb}", "address", json_address(instruction->address), "bytes", bytes,
			  "text", instruction->text, "comment", comment, "frames", frames, "share", item->share, "cost",
			  alignment->has_cost ? json_real(item->cost) : json_null(), "in_loop", item->is_in_loop);
	if (code->path)
		json_object_set_new(object, "file_address",
				    json_address(instruction->address - code->address + code->file_address));
	return json_with_totals(version->analysis->summary, object, instruction->totals);
}

static json_t *json_row(const struct aligned_words *words, const struct aligned_row *row)
{
	json_t *object = json_pack("{ss}", "change", change_names[row->change]);
	json_object_set_new(object, "before", json_instruction(words, row, 0));
	json_object_set_new(object, "after", json_instruction(words, row, 1));
	if (row->is_renamed)
		json_object_set_new(object, "renamed", json_true());
	if (row->is_moved)
		json_object_set_new(object, "moved", json_true());
	if (row->is_padding)
		json_object_set_new(object, "padding", json_true());
	return object;
}

static json_t *json_loop_change(const struct loop_change *change)
{
	json_t *object = json_pack("{ss ss}", "kind", kind_names[change->kind], "message", change->message);
	if (change->has_figures) {
		json_object_set_new(object, "before", json_count(change->figures[0]));
		json_object_set_new(object, "after", json_count(change->figures[1]));
	}
	return object;
}

static json_t *json_summary(const struct alignment *alignment)
{
	json_t *object = json_pack("{sb sb}", "cut", alignment->is_cut, "partial", alignment->is_partial);
	for (size_t change = 0; change < ARRAY_SIZE(change_names); change++)
		if (change != ALIGNED_UNKNOWN || alignment_has_window(alignment))
			json_object_set_new(object, change_names[change], json_count(alignment->counts[change]));
	return object;
}

void aligned_listing_write_json(const struct alignment *alignment, struct cost_writer costs, FILE *out)
{
	json_t *changes = json_array();
	for (size_t i = 0; alignment && i < alignment->loop_changes.count; i++)
		json_array_append_new(changes, json_loop_change(&alignment->loop_changes.items[i]));
	json_write(json_pack("{so so}", "listing_summary", alignment ? json_summary(alignment) : json_null(),
			     "loop_changes", changes),
		   JSON_EMBED, out);
	fputs(",\"listing\":[", out);
	for (size_t i = 0; alignment && i < alignment->rows.count; i++) {
		fputs(i > 0 ? "," : "", out);
		json_write(json_row(&(struct aligned_words){ alignment, costs }, &alignment->rows.items[i]), 0, out);
	}
	fputc(']', out);
}
