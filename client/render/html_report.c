/* One page with its style, its script and its data inside. The script does the adding up, so that it can filter. */

#include "client/analysis/arrows.h"
#include "client/analysis/regions.h"
#include "client/analysis/source_files.h"
#include "client/analysis/warnings.h"
#include "client/render/json.h"
#include "client/render/render.h"

/* Past this many instructions, colder code comes with only those that have samples. */
#define INSTRUCTION_BUDGET 60000

#define EMBED(name, file) \
	extern const char name[]; \
	__asm__(".pushsection .rodata\n" #name ": .incbin \"" SOURCE_DIRECTORY "/client/render/page/" file \
		"\"\n.byte 0\n.popsection")

EMBED(page_markup, "page.html");
EMBED(page_rules, "page.css");
EMBED(page_model, "model.js");
EMBED(page_flame, "flame.js");
EMBED(page_listing, "listing.js");
EMBED(page_main, "main.js");

static json_t *make_lanes(const struct arrows *arrows, size_t index, bool is_above)
{
	char text[4 * MAX_ARROW_LANES] = "";
	FILE *out = fmemopen(text, sizeof(text), "w");
	if (out) {
		arrows_print(arrows, index, is_above, out);
		fclose(out);
	}
	return json_string(text);
}

static json_t *make_listing(const struct summary *summary, uint32_t code, size_t *budget, bool *is_frame_listed)
{
	struct region region = regions_whole(summary, code);
	region.is_sparse = *budget == 0;
	_cleanup_(listing_clear) struct listing listing;
	_cleanup_(arrows_clear) struct arrows arrows;
	listing_make(summary, &region, &listing);
	arrows_make(&listing, region.is_sparse ? 0 : summary->view->jumps, &arrows);
	*budget -= MIN(*budget, listing.instructions.count);

	json_t *rows = json_array();
	for (size_t i = 0; i < listing.instructions.count; i++) {
		const struct instruction *row = &listing.instructions.items[i];
		is_frame_listed[row->frame] = true;
		json_array_append_new(rows,
				      json_pack("[o s s s o o o]", json_count(row->address - listing.code->address),
						row->text, row->operand ? row->operand : "", row->mark ? row->mark : "",
						json_count(row->frame), make_lanes(&arrows, i, false),
						make_lanes(&arrows, i, true)));
	}
	return json_pack("{sb so}", "sparse", region.is_sparse, "rows", rows);
}

static json_t *make_codes(const struct summary *summary, bool *is_frame_listed)
{
	const struct profile *profile = summary->profile;
	json_t *codes = json_array();
	for (size_t i = 0; i < profile->data->n_codes; i++) {
		const Hotasm__Code *code = profile->data->codes[i];
		json_array_append_new(codes, json_pack("{so ss ss so sb}", "method", json_count(code->method), "source",
						       profile_string(profile, code->source), "detail",
						       profile_string(profile, code->detail), "address",
						       json_address(code->address), "approximate",
						       code->has_approximate_lines));
	}
	size_t budget = INSTRUCTION_BUDGET;
	vec_foreach(region, &summary->regions) {
		json_t *code = json_array_get(codes, region->code);
		if (!json_object_get(code, "listing"))
			json_object_set_new(code, "listing",
					    make_listing(summary, region->code, &budget, is_frame_listed));
	}
	return codes;
}

/* The page holds the text of a line only if one of its listings shows it. */
static json_t *make_frames(const struct summary *summary, const bool *is_frame_listed)
{
	const struct profile *profile = summary->profile;
	const Hotasm__Profile *data = profile->data;
	_cleanup_(source_files_freep) struct source_files *files =
		summary->view->with_source ? source_files_new(profile, summary->view) : NULL;
	json_t *frames = json_array();
	for (uint32_t i = 0; i < data->n_frame_methods; i++) {
		_cleanup_free_ char *text = files && i && is_frame_listed[i] ? source_files_line(files, i) : NULL;
		json_array_append_new(frames, json_pack("[o s o o s*]", json_count(data->frame_methods[i]),
							base_name(profile_string(profile, data->frame_files[i])),
							json_count(data->frame_lines[i]),
							json_count(data->frame_parents[i]), text));
	}
	/* These are for whoever makes the page, and would tell its readers which files that machine has. */
	for (char *message; files && (message = source_files_next_warning(files)); free(message))
		log_warning("%s", message);
	return frames;
}

static json_t *make_column(const uint32_t *values, size_t count)
{
	json_t *column = json_array();
	for (size_t i = 0; i < count; i++)
		json_array_append_new(column, json_integer(values[i]));
	return column;
}

/* Six numbers for each row that the view selects. */
static json_t *make_counts(const struct summary *summary)
{
	const Hotasm__Profile *data = summary->profile->data;
	json_t *counts = json_array();
	for (size_t row = 0; row < data->n_count_stacks; row++) {
		const uint64_t numbers[] = { data->count_buckets[row], data->count_threads[row],
					     data->count_events[row],  data->count_stacks[row],
					     data->count_samples[row], data->count_weights[row] };
		for (size_t i = 0; i < ARRAY_SIZE(numbers) && summary_selects(summary, row); i++)
			json_array_append_new(counts, json_count(numbers[i]));
	}
	return counts;
}

static json_t *make_data(const struct summary *summary)
{
	const struct profile *profile = summary->profile;
	const Hotasm__Profile *data = profile->data;
	json_t *events = json_array(), *warnings = json_array(), *methods = json_array(), *threads = json_array();
	for (size_t i = 0; i < profile->event_count; i++)
		json_array_append_new(events, json_string(profile->trial->events[i]));
	vec_foreach(warning, &summary->warnings)
		if (warning_applies(warning, OUTPUT_EXPORT))
			json_array_append_new(warnings, json_string(warning->message));
	vec_foreach(name, &profile->method_names)
		json_array_append_new(methods, json_string(*name));
	vec_foreach(row, &summary->threads.rows) {
		const Hotasm__Thread *thread = data->threads[row->key[0]];
		if (row->tally.samples[summary->main_event] > 0)
			json_array_append_new(threads,
					      json_pack("[o o s]", json_count(row->key[0]), json_count(thread->tid),
							profile_string(profile, thread->name)));
	}
	_cleanup_free_ bool *is_frame_listed = xcalloc(data->n_frame_methods + 1, sizeof(bool));
	json_t *codes = make_codes(summary, is_frame_listed);
	json_t *frames = make_frames(summary, is_frame_listed);
	return json_pack("{so so so so so so so so sb so so so so so so so}", "trial",
			 json_trial(profile->trial, data->elapsed_ns, profile->trial->delay_ns), "events", events,
			 "warnings", warnings, "methods", methods, "threads", threads, "codes", codes, "frames", frames,
			 "bucketSeconds", json_seconds(data->bucket_ns), "hasStacks", data->has_stacks, "mainEvent",
			 json_count(summary->main_event), "locationCodes",
			 make_column(data->location_codes, data->n_location_codes), "locationOffsets",
			 make_column(data->location_offsets, data->n_location_codes), "locationFrames",
			 make_column(data->location_frames, data->n_location_codes), "stackLocations",
			 make_column(data->stack_locations, data->n_stack_locations), "stackParents",
			 make_column(data->stack_parents, data->n_stack_locations), "counts", make_counts(summary));
}

/* With no "<" in it, nothing in the data can end its element or begin another. */
static int write_escaped(const char *text, size_t size, void *out)
{
	for (size_t i = 0; i < size; i++) {
		if (text[i] == '<')
			fputs("\\u003c", out);
		else
			putc_unlocked(text[i], out);
	}
	return 0;
}

void html_report_print(const struct summary *summary, FILE *out)
{
	const char *end = strstr(page_markup, "</body>");
	fprintf(out, "%.*s<style>\n%s</style>\n<script id=\"data\" type=\"application/json\">",
		(int)(end - page_markup), page_markup, page_rules);
	json_t *data = make_data(summary);
	json_dump_callback(data, write_escaped, out, JSON_COMPACT | JSON_REAL_PRECISION(12));
	json_decref(data);
	fprintf(out, "</script>\n<script>\n\"use strict\";\n%s%s%s%s</script>\n%s", page_model, page_flame,
		page_listing, page_main, end);
}
