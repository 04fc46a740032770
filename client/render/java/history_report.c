#include "client/render/java/history_report.h"

/* HotSpot counts each reason in one byte, which stops here. */
#define SATURATED_TRAP_COUNT 255

static const char *plural(uint32_t count)
{
	return count == 1 ? "" : "s";
}

void text_history_print(const struct page *page, const struct profile_code *code)
{
	const struct profile *profile = page->summary->profile;
	if (code->recompiles)
		page_paragraph(page, 0, "Recompiled at this tier at least %u time%s during the trial.",
			       code->recompiles, plural(code->recompiles));
	if (code->decompiles)
		page_paragraph(page, 0, "Since it started, the JVM has discarded %u optimized compilation%s of it.",
			       code->decompiles, plural(code->decompiles));
	size_t index = 0;
	for (uint32_t reason, count; profile_code_trap(code, index, &reason, &count); index++) {
		if (index == 0)
			page_paragraph(page, 0, "Traps since the JVM started, without those of inlined methods:");
		int used = fprintf(page->out, "%8u%c ", count, count == SATURATED_TRAP_COUNT ? '+' : ' ');
		page_line(page, (size_t)MAX(used, 0), "%s", profile_string(profile, reason));
	}
	if (code->recompiles || code->decompiles || index > 0)
		fputc('\n', page->out);
}

void json_add_history(json_t *region, const struct profile *profile, const struct profile_code *code)
{
	uint32_t reason, count;
	if (!code->recompiles && !code->decompiles && !profile_code_trap(code, 0, &reason, &count))
		return;
	json_t *traps = json_object();
	for (size_t index = 0; profile_code_trap(code, index, &reason, &count); index++)
		json_object_set_new(traps, profile_string(profile, reason), json_count(count));
	json_object_set_new(region, "history",
			    json_pack("{so so so}", "recompiles_in_trial", json_count(code->recompiles),
				      "lifetime_decompiles", json_count(code->decompiles), "lifetime_traps", traps));
}
