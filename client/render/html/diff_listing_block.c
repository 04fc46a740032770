#include "client/render/html/diff_listing_block.h"

#include "client/render/html/columns.h"

static json_t *take_text(char *text)
{
	json_t *string = json_string(text ?: "");
	free(text);
	return string;
}

static json_t *describe_instruction(const struct aligned_words *words, const struct aligned_row *row, int side)
{
	const struct code_version *version = &words->alignment->versions[side];
	const struct version_instruction *item = row->sides[side];
	if (!item)
		return json_null();
	const struct profile_code *code = version->listing.code;
	char mark = aligned_mark(row, side);
	return json_pack("{ss# so so so so so sf sb}", "mark", &mark, 1, "offset",
			 json_count(item->instruction->address - code->address + code->entry_distance), "text",
			 take_text(aligned_instruction_text(words, row, side)), "comment",
			 take_text(aligned_comment_text(words, row, side, false)), "place",
			 take_text(aligned_place_text(words, row, side)), "cost",
			 take_text(aligned_cost_text(words, item->share, item->cost)), "size",
			 words->alignment->has_cost ? item->cost : item->share, "isInLoop", item->is_in_loop);
}

static bool has_samples(const struct aligned_row *row)
{
	return (row->sides[0] && row->sides[0]->share > 0) || (row->sides[1] && row->sides[1]->share > 0);
}

json_t *diff_listing_block_make(const struct aligned_words *words)
{
	json_t *block = json_object(), *sentences = column_new(block, "findings"), *rows = column_new(block, "rows");
	_cleanup_(aligned_findings_clear) aligned_finding_vec findings = aligned_findings_make(words);
	vec_foreach(finding, &findings)
		column_add_text(sentences, finding->text);
	vec_foreach(row, &words->alignment->rows)
		if (!row->is_padding || has_samples(row))
			json_array_append_new(rows, json_pack("{sb s[oo]}", "differs", aligned_row_differs(row),
							      "sides", describe_instruction(words, row, 0),
							      describe_instruction(words, row, 1)));
	return block;
}
