#include "client/render/java/history_report.h"

/* HotSpot counts each reason in one byte, which stops here. */
#define SATURATED_TRAP_COUNT 255

static const char *plural(uint32_t count)
{
	return count == 1 ? "" : "s";
}

static bool is_first_time(struct map *told, uint64_t a, uint64_t b)
{
	bool is_first = !map_get(told, a, b);
	map_put(told, a, b, 1);
	return is_first;
}

static bool print_recompiles(const struct page *page, const struct profile_code *code, struct map *told)
{
	if (!code->recompiles || !is_first_time(told, (uint64_t)code->method << 32 | code->origin, code->recompiles))
		return false;
	page_paragraph(page, 0, "Recompiled at this tier at least %u time%s during the trial.", code->recompiles,
		       plural(code->recompiles));
	return true;
}

/* Two JVMs can run one method with different figures, so those are part of the key. */
static uint64_t hash_lifetime(const struct profile_code *code)
{
	uint64_t hash = code->decompiles;
	size_t index = 0;
	for (uint32_t reason, count; profile_code_trap(code, index, &reason, &count); index++)
		hash = hash_pair(hash, (uint64_t)reason << 32 | count);
	return hash;
}

static bool print_lifetime(const struct page *page, const struct profile_code *code, struct map *told)
{
	if (!is_first_time(told, code->method, hash_lifetime(code)))
		return false;
	if (code->decompiles)
		page_paragraph(page, 0, "Since it started, the JVM has discarded %u optimized compilation%s of it.",
			       code->decompiles, plural(code->decompiles));
	size_t index = 0;
	for (uint32_t reason, count; profile_code_trap(code, index, &reason, &count); index++) {
		if (index == 0)
			page_paragraph(page, 0, "Traps since the JVM started, without those of inlined methods:");
		int used = fprintf(page->out, "%8u%c ", count, count == SATURATED_TRAP_COUNT ? '+' : ' ');
		page_line(page, (size_t)MAX(used, 0), "%s", profile_string(page->summary->profile, reason));
	}
	return code->decompiles || index > 0;
}

void text_history_print(const struct page *page, const struct profile_code *code, struct told_histories *told)
{
	bool has_recompiles = print_recompiles(page, code, &told->recompiles);
	bool has_lifetime = print_lifetime(page, code, &told->lifetimes);
	if (has_recompiles || has_lifetime)
		fputc('\n', page->out);
}

void told_histories_clear(struct told_histories *told)
{
	map_clear(&told->recompiles);
	map_clear(&told->lifetimes);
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
