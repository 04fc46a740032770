#include "client/render/diff/aligned_words.h"

char *aligned_cost_text(const struct aligned_words *words, double share, double cost)
{
	if (share == 0)
		return xstrdup("");
	return words->alignment->has_cost ? words->costs.write(words->costs.context, cost)
					  : xasprintf("%.2f%%", 100 * share);
}

char *aligned_call_text(const struct aligned_words *words, const struct version_instruction *item)
{
	if (item->call_share == 0)
		return NULL;
	_cleanup_free_ char *amount = aligned_cost_text(words, item->call_share, item->call_cost);
	return call_cost_text(item->is_callees_self, amount);
}

/* Where the address that an instruction's text ends in starts, or NULL. */
static const char *direct_address(const struct instruction *instruction)
{
	const char *address = strrchr(instruction->text, ' ');
	bool is_direct = address && starts_with(address, " 0x") && !address[strspn(address, " 0123456789abcdefx")];
	return is_direct ? address : NULL;
}

static bool jumps_inside(const struct profile_code *code, const struct instruction *instruction)
{
	return instruction->target && instruction->target - code->address < code->size;
}

static bool shows_name(const struct profile_code *code, const struct version_instruction *item)
{
	const struct instruction *instruction = item->instruction;
	return direct_address(instruction) && !jumps_inside(code, instruction) && item->print.flow != FLOW_NEXT &&
	       instruction->name;
}

char *aligned_instruction_text(const struct aligned_words *words, const struct aligned_row *row, int side)
{
	const struct profile_code *code = words->alignment->versions[side].listing.code;
	const struct instruction *instruction = row->sides[side]->instruction;
	const char *address = direct_address(instruction);
	int length = address ? (int)(address - instruction->text) : 0;
	if (address && jumps_inside(code, instruction))
		return xasprintf("%.*s +0x%" PRIx64, length, instruction->text,
				 instruction->target - code->address + code->entry_distance);
	if (!shows_name(code, row->sides[side]))
		return xstrdup(instruction->text);
	return xasprintf("%.*s %s", length, instruction->text, short_names_get(words->names, instruction->name));
}

static void append(char **comment, const char *part)
{
	if (!part || !part[0])
		return;
	_cleanup_free_ char *start = *comment;
	*comment = xasprintf("%s%s%s", start, start[0] ? " ; " : "", part);
}

/* "total 3.40 ms from this call (was 1.20 ms)". */
static char *describe_both_calls(const struct aligned_words *words, const struct aligned_row *row)
{
	const struct version_instruction *before = row->sides[0], *after = row->sides[1];
	_cleanup_free_ char *was = aligned_call_text(words, before), *is = aligned_call_text(words, after);
	if (!was)
		return is ? xasprintf("%s (was not sampled)", is) : NULL;
	if (!is)
		return xasprintf("was %s", was);
	_cleanup_free_ char *amount = aligned_cost_text(words, before->call_share, before->call_cost);
	return xasprintf("%s (was %s)", is, before->is_callees_self == after->is_callees_self ? amount : was);
}

char *aligned_comment_text(const struct aligned_words *words, const struct aligned_row *row, int side, bool is_for_both)
{
	const struct code_version *version = &words->alignment->versions[side];
	const struct profile_code *code = version->listing.code;
	const struct instruction *instruction = row->sides[side]->instruction;
	char *comment = xstrdup("");
	if (version->loop && instruction->address == code->address + version->loop->header)
		append(&comment, "the loop starts");
	if (row->is_moved && (row == words->alignment->rows.items || !row[-1].is_moved))
		append(&comment, "moved");
	append(&comment, instruction->annotation);
	const char *operand = instruction->operand;
	if (operand && shows_name(code, row->sides[side])) {
		operand += strlen(instruction->name);
		operand += strspn(operand, ", ");
	}
	if (!instruction->target || instruction->is_side_exit)
		append(&comment, operand);
	_cleanup_free_ char *call = is_for_both && row->sides[!side] ? describe_both_calls(words, row)
								     : aligned_call_text(words, row->sides[side]);
	append(&comment, call);
	return comment;
}

static char *describe_frame(const struct code_version *version, uint32_t id)
{
	const struct profile *profile = code_version_profile(version);
	struct profile_frame frame = profile_frame(profile, id);
	if (!frame.line)
		return NULL;
	return xasprintf("%s%s:%u", version->listing.code->has_approximate_lines ? "~" : "",
			 base_name(profile_string(profile, frame.file)), frame.line);
}

char *aligned_place_text(const struct aligned_words *words, const struct aligned_row *row, int side)
{
	return describe_frame(&words->alignment->versions[side], row->sides[side]->instruction->frame);
}

/* "before: c2, level 4, 312 bytes, loop at Sum.java:12; 1.2 ms, from 1 run" */
static char *describe_version(const struct aligned_words *words, int side)
{
	const struct code_version *version = &words->alignment->versions[side];
	const struct profile_code *code = version->listing.code;
	_cleanup_free_ char *cost = aligned_cost_text(words, version->share, version->cost), *loop = NULL;
	if (version->loop)
		loop = describe_frame(version, loop_line_frame(version->loop))
			       ?: xasprintf("+0x%" PRIx64, (uint64_t)version->loop->header + code->entry_distance);
	return xasprintf("%s %s, %s%u bytes%s%s; %s, from %zu run%s",
			 side ? "after: " : "before:", profile_string(code_version_profile(version), code->origin),
			 code->whole ? "a window of " : "", code->size, loop ? ", loop at " : "", loop ?: "",
			 cost[0] ? cost : "no samples", version->run_count, version->run_count == 1 ? "" : "s");
}

static char *describe_counts(const struct alignment *alignment)
{
	const size_t *counts = alignment->counts;
	if (alignment_has_window(alignment))
		return xasprintf("Instructions: %zu the same, %zu not compared (?).", counts[ALIGNED_SAME],
				 counts[ALIGNED_UNKNOWN]);
	size_t renamed = 0;
	vec_foreach(row, &alignment->rows)
		renamed += row->is_renamed;
	_cleanup_free_ char *registers = xasprintf(", %zu of them with other registers (~)", renamed);
	return xasprintf("Instructions: %zu changed (from < to >), %zu added (+), %zu removed (-), %zu the same%s.",
			 counts[ALIGNED_CHANGED], counts[ALIGNED_ADDED], counts[ALIGNED_REMOVED], counts[ALIGNED_SAME],
			 renamed ? registers : "");
}

aligned_finding_vec aligned_findings_make(const struct aligned_words *words)
{
	const struct alignment *alignment = words->alignment;
	aligned_finding_vec findings = { 0 };
	for (int side = 0; side < 2; side++)
		vec_add(&findings, { describe_version(words, side), true });
	vec_foreach(change, &alignment->loop_changes)
		vec_add(&findings, { xstrdup(change->message), !change->has_figures });
	vec_add(&findings, { describe_counts(alignment) });
	if (alignment_has_window(alignment))
		vec_add(&findings,
			{ xstrdup("This method was cold, so only its instructions near samples were kept. Record "
				  "with --whole-code to compare all of it.") });
	else if (alignment->is_partial)
		vec_add(&findings,
			{ xstrdup("The profiles hold only a part of this method, and not always the same part.") });
	if (alignment->is_cut)
		vec_add(&findings,
			{ xstrdup("The versions are long and differ widely, so the search for matches was cut short. "
				  "Some instructions that are marked as different may be in both.") });
	return findings;
}

void aligned_findings_clear(aligned_finding_vec *findings)
{
	vec_foreach(finding, findings)
		free(finding->text);
	vec_free(findings);
}
