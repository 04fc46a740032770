#include "client/render/html/code_blocks.h"

#include "client/render/html/columns.h"
#include "client/render/html/html_page.h"
#include "client/render/html/listings_block.h"
#include "client/render/html/packed_column.h"

/* A method with more than this share of an event is listed whole, in all its compilations, whatever that takes. */
#define WHOLE_SHARE 0.001
/* Colder code is whole until the page has this many instructions, and from then on has only its sampled ones. */
#define INSTRUCTION_BUDGET 250000
/* A larger block compresses better, and a smaller one is quicker to show. */
#define BLOCK_INSTRUCTIONS 40000

struct sampled_code {
	struct region whole;
	bool is_needed; /* whole */
};

typedef VEC(struct sampled_code) sampled_code_vec;

static int compare_codes(const void *a, const void *b)
{
	const struct sampled_code *x = a, *y = b;
	if (x->is_needed != y->is_needed)
		return x->is_needed ? -1 : 1;
	int order = totals_compare(&x->whole.totals, &y->whole.totals);
	return order ? order : COMPARE(x->whole.code, y->whole.code);
}

static bool is_hot(const struct summary *summary, const struct totals *totals)
{
	for (size_t event = 0; event < summary->profile->event_count; event++)
		if (totals_share(totals, &summary->total, event) > WHOLE_SHARE)
			return true;
	return false;
}

/* Finds the codes that have samples and bytes, in the order in which they get room. */
static void find_codes(const struct summary *summary, sampled_code_vec *ret)
{
	const struct profile *profile = summary->profile;
	_cleanup_(totals_table_clear) struct totals_table methods = { 0 };
	for (size_t i = 0; i < summary->sampled_addresses.count;) {
		struct region whole = regions_whole(summary, summary->sampled_addresses.items[i].code);
		const struct profile_code *code = profile_code(profile, whole.code);
		totals_add(totals_table_at(&methods, code->method, 0, 0), &whole.totals);
		if (code->size > 0 && code->bytes.left > 0)
			vec_add(ret, { whole });
		i += whole.address_count;
	}
	vec_foreach(code, ret) {
		uint32_t method = profile_code(profile, code->whole.code)->method;
		code->is_needed = is_hot(summary, totals_table_find(&methods, method, 0)) ||
				  summary_matches_method(summary, method);
	}
	vec_sort(ret, compare_codes);
}

/* Sets the number of each listed code's block. */
static void add_listings(const struct summary *summary, struct lines_block *lines, uint32_t *numbers, FILE *out)
{
	_cleanup_vec_ sampled_code_vec codes = { 0 };
	_cleanup_(callee_names_clear) struct callee_names callees;
	find_codes(summary, &codes);
	callee_names_find(summary->profile, &callees);
	size_t next = 0, listed = 0;
	for (uint32_t number = 1; next < codes.count; number++) {
		struct listings_block *block = listings_block_new(summary, &callees, lines);
		for (size_t limit = listed + BLOCK_INSTRUCTIONS; next < codes.count && listed < limit; next++) {
			const struct sampled_code *code = &codes.items[next];
			listed += listings_block_add(block, code->whole.code,
						     code->is_needed || listed < INSTRUCTION_BUDGET);
			numbers[code->whole.code] = number;
		}
		_cleanup_free_ char *name = xasprintf("listings-%u", number);
		html_page_add_block(name, listings_block_finish(block), out);
	}
}

/* Why a code has no listing, or why its listing is not all of its function; or NULL. The caller frees the result. */
static char *explain_absence(const struct summary *summary, uint32_t id, bool is_listed)
{
	const struct profile_code *code = profile_code(summary->profile, id);
	if (profile_code_is_cold(code))
		return xasprintf(
			"%s. This code was cold in the trial as a whole. Record with --whole-code to keep all of it.",
			is_listed ? "Only a window around some samples" : "No instructions");
	if (is_listed)
		return NULL;
	if (regions_whole(summary, id).address_count == 0)
		return xstrdup("A profile holds the instructions only of code that has samples of its own.");
	if (code->caveat)
		return xasprintf("No instructions: these samples %s",
				 summary->profile->caveats.items[code->caveat].message);
	return xstrdup("No instructions: kernel code is not shown.");
}

void code_blocks_add(const struct summary *summary, struct lines_block *lines, FILE *out)
{
	const struct profile *profile = summary->profile;
	_cleanup_free_ uint32_t *numbers = xcalloc(profile->codes.count, sizeof(*numbers));
	add_listings(summary, lines, numbers, out);

	struct packed_column block_numbers = { 0 }, is_approximate = { 0 };
	struct packed_texts details = { 0 }, absences = { 0 };
	for (uint32_t id = 0; id < profile->codes.count; id++) {
		const struct profile_code *code = profile_code(profile, id);
		_cleanup_free_ char *absence = explain_absence(summary, id, numbers[id] != 0);
		packed_add(&block_numbers, numbers[id]);
		packed_add(&is_approximate, code->has_approximate_lines);
		packed_texts_add(&details, profile_string(profile, code->detail));
		packed_texts_add(&absences, absence);
	}
	json_t *table = json_object();
	packed_finish(&block_numbers, table, "block");
	packed_finish(&is_approximate, table, "isApproximate");
	packed_texts_finish(&details, table, "detail");
	packed_texts_finish(&absences, table, "absence");
	html_page_add_block("codes", table, out);
}
