#include "client/render/java/java_states_report.h"

#include "client/analysis/frame_text.h"
#include "client/render/text_table.h"

static struct text_row state_row(const struct page *page, const void *rows, size_t index)
{
	const struct totals_row *row = (const struct totals_row *)rows + index;
	return (struct text_row){ &row->totals, NULL, xstrdup(profile_string(page->summary->profile, row->key[0])) };
}

static struct text_row wait_row(const struct page *page, const void *rows, size_t index)
{
	const struct totals_row *row = (const struct totals_row *)rows + index;
	const struct profile *profile = page->summary->profile;
	const struct java_wait *wait = &page->summary->java_waits.places.items[row->key[0]];
	_cleanup_free_ char *place = frame_text(profile, page_method(page, wait->method), wait->file, wait->line);
	char *text = wait->has_callee ? xasprintf("%s in %s", place, page_method(page, wait->callee)) : take_ptr(place);
	return (struct text_row){ &row->totals, xstrdup(profile_string(profile, wait->state)), text };
}

void text_java_states_print(const struct page *page)
{
	const struct summary *summary = page->summary;
	struct text_table waits = { "Where Java Threads Wait", "places", .row = wait_row,
				    .remainder = "<running, or in no Java method>" };
	struct text_table states = { "Java Thread States", "states", .row = state_row, .remainder = "<no Java state>" };
	if (summary->java_waits.totals.rows.count > 0)
		text_table_print_totals(page, waits, &summary->java_waits.totals);
	if (summary->java_states.rows.count > 0)
		text_table_print_totals(page, states, &summary->java_states);
}

char *text_java_states_of_thread(const struct summary *summary, const struct totals_row *thread)
{
	char *text = xstrdup("");
	vec_foreach(state, &summary->java_states.rows) {
		const struct totals *part =
			totals_table_find(&summary->thread_java_states, thread->key[0], state->key[0]);
		if (!part)
			continue;
		_cleanup_free_ char *before = text;
		text = xasprintf("%s, %.1f%% %s", before, 100 * totals_share(part, &thread->totals, 0),
				 profile_string(summary->profile, state->key[0]));
	}
	return text;
}

static json_t *describe_state(const struct summary *summary, const uint32_t *key)
{
	return json_pack("{ss}", "state", profile_string(summary->profile, key[0]));
}

static json_t *describe_thread_state(const struct summary *summary, const uint32_t *key)
{
	return json_pack("{so ss}", "tid", json_count(profile_thread(summary->profile, key[0])->tid), "state",
			 profile_string(summary->profile, key[1]));
}

static json_t *describe_wait(const struct summary *summary, const uint32_t *key)
{
	const struct profile *profile = summary->profile;
	const struct java_wait *wait = &summary->java_waits.places.items[key[0]];
	return json_pack("{ss ss ss so ss?}", "state", profile_string(profile, wait->state), "method",
			 profile_method(profile, wait->method), "file", profile_string(profile, wait->file), "line",
			 json_count(wait->line), "callee",
			 wait->has_callee ? profile_method(profile, wait->callee) : NULL);
}

static json_t *describe_table(const struct summary *summary, const struct totals_table *table,
			      json_t *(*describe)(const struct summary *, const uint32_t *))
{
	json_t *list = json_array();
	vec_foreach(row, &table->rows)
		json_array_append_new(list, json_with_totals(summary, describe(summary, row->key), &row->totals));
	return list;
}

void json_add_java_states(json_t *report, const struct summary *summary)
{
	json_object_set_new(report, "java_states", describe_table(summary, &summary->java_states, describe_state));
	json_object_set_new(report, "thread_java_states",
			    describe_table(summary, &summary->thread_java_states, describe_thread_state));
	json_object_set_new(report, "java_waits", describe_table(summary, &summary->java_waits.totals, describe_wait));
}
