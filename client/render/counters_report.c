#include "client/render/counters_report.h"

#include "client/analysis/counter_ratios.h"

static const char *mode_note(const struct profile_counter *counter)
{
	if (counter->excludes_kernel)
		return ", user mode only";
	return counter->excludes_user ? ", kernel mode only" : "";
}

/* The caller frees it. */
static char *ratio_text(const struct profile *profile, const struct profile_counter *counter)
{
	struct counter_ratio ratio = counter_ratio_of(profile, counter);
	if (!ratio.name)
		return xstrdup("");
	if (ratio.is_share)
		return xasprintf(", %.2f%% %s", 100 * ratio.value, ratio.words);
	return xasprintf(", %.3f %s", ratio.value, ratio.words);
}

static int print_values(FILE *out, const struct profile_counter *counter, uint64_t operations)
{
	int used = 0;
	if (counter->running_share <= 0)
		return fprintf(out, "%-*s", operations ? 43 : 21, "       <not counted>");
	if (counter->is_time)
		used += fprintf(out, "%16.3f ms  ", (double)counter->value / NS_PER_MS);
	else
		used += fprintf(out, "%16" PRIu64 "     ", counter->value);
	if (operations)
		used += fprintf(out, "%14.6g %-7s", (double)counter->value / (double)operations,
				counter->is_time ? "ns/op" : "/op");
	return used;
}

static void print_counter(const struct page *page, const struct profile_counter *counter)
{
	int used = print_values(page->out, counter, counters_operations(page->summary));
	_cleanup_free_ char *ratio = ratio_text(page->summary->profile, counter);
	char share[48] = "";
	if (counter->running_share > 0 && counter->running_share < 1)
		snprintf(share, sizeof(share), " (counted %.1f%% of the time)", 100 * counter->running_share);
	page_line(page, (size_t)MAX(used, 0), "%s%s%s%s", counter->name, mode_note(counter), ratio, share);
}

void text_counters_print(const struct page *page)
{
	const struct summary *summary = page->summary;
	if (summary->profile->counters.count == 0 || summary->time.has_other_phases)
		return;
	page_heading(page, "Counters");
	vec_foreach(counter, &summary->profile->counters)
		print_counter(page, counter);
	if (counters_outlast_view(summary) || view_selects_threads(summary->view))
		page_paragraph(page, 0, "These are the whole profile's, whatever time or threads the report selects.");
	fputc('\n', page->out);
}

static json_t *make_counter(const struct profile_counter *counter, uint64_t operations)
{
	bool is_known = counter->running_share > 0;
	json_t *object =
		json_pack("{ss so sf sb sb}", "name", counter->name, "value",
			  is_known ? json_count(counter->value) : json_null(), "running_share", counter->running_share,
			  "user", !counter->excludes_user, "kernel", !counter->excludes_kernel);
	if (is_known && operations)
		json_object_set_new(object, "per_operation", json_real((double)counter->value / (double)operations));
	return object;
}

void json_add_counters(json_t *report, const struct summary *summary)
{
	json_t *counters = json_array(), *ratios = json_array();
	vec_foreach(counter, &summary->profile->counters) {
		if (summary->time.has_other_phases)
			break;
		json_array_append_new(counters, make_counter(counter, counters_operations(summary)));
		struct counter_ratio ratio = counter_ratio_of(summary->profile, counter);
		/* The counter's modifiers keep the ratios of "instructions:u" and "instructions:k" apart. */
		if (ratio.name)
			json_array_append_new(ratios, json_pack("{ss+ sf}", "name", ratio.name,
								counter->is_time ? "" : strchrnul(counter->name, ':'),
								"value", ratio.value));
	}
	json_object_set_new(report, "counters", counters);
	json_object_set_new(report, "ratios", ratios);
}
