/* --show loops: a row for each hot loop, with the loops inside it indented below. */
#include "client/render/text_loops.h"

#include "client/render/sections.h"
#include "common/text.h"

#define COLUMNS "  %4s %5s %6s %-13s %5s %6s %5s %5s  "
#define MAX_INDENT_LEVELS 6
/* Less than this share in unknown code is not worth a sentence. */
#define NOTABLE_SHARE 0.05

struct short_text {
	char text[24];
};

static struct short_text number_text(uint32_t number)
{
	struct short_text result;
	snprintf(result.text, sizeof(result.text), "%u", number);
	return result;
}

/* In parentheses if none of the instructions is in a block with samples. */
static struct short_text sampled_number_text(uint32_t number, uint32_t sampled)
{
	struct short_text result = number_text(number);
	if (number > 0 && sampled == 0)
		snprintf(result.text, sizeof(result.text), "(%u)", number);
	return result;
}

static struct short_text vector_text(const struct loop *loop)
{
	struct short_text result = { "scalar" };
	if (loop->vector_bits)
		snprintf(result.text, sizeof(result.text), "%s%s", loop_vector_width(loop).text,
			 loop->computes_in_vectors ? "" : " moves");
	return result;
}

char *text_loops_mark(const struct page *page, uint32_t code, uint32_t offset)
{
	const struct loop *loop = loops_at(&page->analysis->loops, code, offset);
	if (!loop)
		return NULL;
	if (offset != loop->header)
		return xasprintf("closes loop %u", loop->number);
	return xasprintf("loop %u: depth %u, %u instruction%s, %s", loop->number, loop->depth, loop->instructions,
			 loop->instructions == 1 ? "" : "s", vector_text(loop).text);
}

/* Prints the loop's file and line, which are never cut, and returns the columns that they take. */
static size_t print_line(const struct page *page, const struct loop *loop)
{
	const struct profile *profile = page->summary->profile;
	struct profile_frame frame = profile_frame(profile, loop_line_frame(loop));
	if (frame.line == 0)
		return 0;
	_cleanup_free_ char *text =
		xasprintf("%s%s:%u ", profile_code(profile, loop->code)->has_approximate_lines ? "~" : "",
			  base_name(profile_string(profile, frame.file)), frame.line);
	fputs(text, page->out);
	return text_width(text);
}

/* The function that holds the loop's line. Code without lines has the header's offset instead. */
static char *function_text(const struct page *page, const struct loop *loop)
{
	const struct profile_code *code = profile_code(page->summary->profile, loop->code);
	struct profile_frame frame = profile_frame(page->summary->profile, loop_line_frame(loop));
	const char *name = page_method(page, code->method);
	if (frame.line == 0)
		return xasprintf("%s+0x%" PRIx64, name, (uint64_t)code->entry_distance + loop->header);
	return frame.parent ? xasprintf("%s in %s", page_method(page, frame.method), name) : xstrdup(name);
}

/* Returns the columns that the shares take. */
static size_t print_shares(const struct page *page, const struct loop *loop)
{
	const struct summary *summary = page->summary;
	page_counts(page, &loop->totals, true);
	page_count(page, &loop->self, summary->main_event, true);
	if (summary->profile->has_stacks)
		page_count(page, &loop->with_callees, summary->main_event, true);
	return page_counts_width(page) + (summary->profile->has_stacks ? 2 : 1) * page_count_width(page);
}

static void print_titles(const struct page *page)
{
	fprintf(page->out, "%*s%*s", (int)page_counts_width(page), "share", (int)page_count_width(page), "self");
	if (page->summary->profile->has_stacks)
		fprintf(page->out, "%*s", (int)page_count_width(page), "total");
	fprintf(page->out, COLUMNS "place\n", "loop", "depth", "instr", "vector", "loads", "stores", "stack", "calls");
}

static void print_row(const struct page *page, const struct loop *loop)
{
	const struct profile *profile = page->summary->profile;
	const struct profile_code *code = profile_code(profile, loop->code);
	size_t used = print_shares(page, loop);
	_cleanup_free_ char *figures =
		xasprintf(COLUMNS "%*s", number_text(loop->number).text, number_text(loop->depth).text,
			  number_text(loop->instructions).text, vector_text(loop).text, number_text(loop->loads).text,
			  number_text(loop->stores).text,
			  sampled_number_text(loop->stack_accesses, loop->sampled_stack_accesses).text,
			  sampled_number_text(loop->calls, loop->sampled_calls).text,
			  (int)MIN(loop->depth - 1, MAX_INDENT_LEVELS), "");
	fputs(figures, page->out);
	used += strlen(figures) + print_line(page, loop);

	/* One method can have several compilations, which only their tiers tell apart. */
	_cleanup_free_ char *tier =
		code->path || loop->depth > 1 ? xstrdup("") : xasprintf(" (%s)", profile_string(profile, code->origin));
	_cleanup_free_ char *function = function_text(page, loop);
	page_line(page, used, "%s%s%s%s%s%s", function, tier, loop->divisions ? " [division]" : "",
		  loop->locked ? " [locked]" : "", loop->has_jump_table ? " [jump table]" : "",
		  loop->has_side_entry ? " [several entries]" : "");
}

static void print_legend(const struct page *page, bool has_calls)
{
	const char *callees = "";
	if (page->summary->profile->has_stacks)
		callees = " Total adds callees and the kernel.";
	else if (has_calls)
		callees = " Record with --stacks to see the share of the functions that a loop calls.";
	page_paragraph(page, 0,
		       "All but self include inner loops. (N) instructions are only in blocks without samples.%s",
		       callees);
}

/* Says why a loop or its line may be missing. */
static void print_gaps(const struct page *page, bool lacks_lines)
{
	const struct summary *summary = page->summary;
	double unreadable = totals_share(&page->analysis->loops.unreadable, &summary->total, summary->main_event);
	if (unreadable >= NOTABLE_SHARE)
		page_paragraph(
			page, 0,
			"%.0f%% of the samples are in code whose instructions the profile does not hold, such as the "
			"kernel's, so its loops are unknown.",
			100 * unreadable);
	double cold = totals_share(&page->analysis->loops.cold, &summary->total, summary->main_event);
	if (cold > 0)
		page_paragraph(
			page, 0,
			"Code with %.2f%% of these samples was cold in the trial as a whole, so the profile has only "
			"parts of it, and its loops are unknown. Record with --whole-code.",
			100 * cold);
	if (lacks_lines)
		page_paragraph(
			page, 0,
			"A loop with an offset for its place has no source lines. Build with -g and record again, or "
			"give the debug files to --symbols. A JIT's lines need its jitdump.");
}

void text_loops_print(const struct page *page)
{
	const struct summary *summary = page->summary;
	page_heading(page, "Hottest Loops");
	size_t count = 0;
	bool lacks_lines = false, has_calls = false;
	/* With --method, the listed code is that of the methods that match, and that which they are inlined in. */
	_cleanup_free_ bool *is_listed = xcalloc(summary->profile->codes.count, sizeof(*is_listed));
	vec_foreach(region, &page->analysis->regions)
		is_listed[region->code] |= region->is_listed;
	vec_foreach(loop, &page->analysis->loops.list) {
		if (summary->view->method_pattern && !is_listed[loop->code])
			continue;
		if (count++ == 0)
			print_titles(page);
		if (count > summary->view->top)
			continue;
		print_row(page, loop);
		has_calls |= loop->sampled_calls > 0;
		lacks_lines |= profile_frame(summary->profile, loop_line_frame(loop)).line == 0;
	}
	if (count > summary->view->top)
		fprintf(page->out, "%*s  <...other %" PRIu64 " warm loops...>\n", (int)page_counts_width(page), "",
			count - summary->view->top);
	page_rule(page);

	if (count > 0)
		print_legend(page, has_calls);
	else if (summary->view->method_pattern)
		page_paragraph(page, 0, "No method that matches --method has samples inside a loop.");
	else
		page_paragraph(
			page, 0,
			"No loop has %g%% of the samples in its own instructions. A lower --hot-threshold lists cooler "
			"ones, and --show tree follows time that is spent in calls.",
			100 * loops_least_share(summary->view));
	print_gaps(page, lacks_lines);
	fputc('\n', page->out);
}
