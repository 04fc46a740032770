/* --format html: one self-contained page, made of the files in page/ and the profile's data as JSON. The data has the
 * selected counts and not their sums, because the page's script adds them up again when the reader filters. */

#include "client/analysis/code/arrows.h"
#include "client/analysis/inlining/operation.h"
#include "client/analysis/self_place.h"
#include "client/analysis/source/source_files.h"
#include "client/render/json.h"
#include "client/render/render.h"

/* Bounds the page's size. Once its listings hold this many instructions, those of colder code have only the sampled
 * ones. */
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
		_cleanup_free_ char *operation = operation_text(summary->profile, listing.code, row);
		json_array_append_new(
			rows, json_pack("[o s s s o o o s*]", json_count(row->address - listing.code->address),
					row->text, row->operand ? row->operand : "",
					row->annotation ? row->annotation : "", json_count(row->frame),
					make_lanes(&arrows, i, false), make_lanes(&arrows, i, true), operation));
	}
	return json_pack("{sb so}", "sparse", region.is_sparse, "rows", rows);
}

static json_t *make_codes(const struct analysis *analysis, bool *is_frame_listed)
{
	const struct summary *summary = analysis->summary;
	const struct profile *profile = summary->profile;
	json_t *codes = json_array();
	for (size_t i = 0; i < profile->codes.count; i++) {
		const struct profile_code *code = profile_code(profile, i);
		json_array_append_new(codes, json_pack("{so ss ss so sb}", "method", json_count(code->method), "source",
						       profile_string(profile, code->origin), "detail",
						       profile_string(profile, code->detail), "address",
						       json_address(code->address), "approximate",
						       code->has_approximate_lines));
	}
	size_t budget = INSTRUCTION_BUDGET;
	vec_foreach(region, &analysis->regions) {
		json_t *code = json_array_get(codes, region->code);
		if (!json_object_get(code, "listing"))
			json_object_set_new(code, "listing",
					    make_listing(summary, region->code, &budget, is_frame_listed));
	}
	return codes;
}

/* The page gets the text of a source line only if a listing shows that line, so that it discloses no more of a file. */
static json_t *make_frames(const struct analysis *analysis, const bool *is_frame_listed)
{
	const struct profile *profile = analysis->summary->profile;
	struct source_files *files = analysis->summary->view->with_source ? analysis->source_files : NULL;
	json_t *frames = json_array();
	for (uint32_t i = 0; i < profile->frame_count; i++) {
		struct profile_frame frame = profile_frame(profile, i);
		_cleanup_free_ char *text = files && i && is_frame_listed[i] ? source_files_line(files, i) : NULL;
		json_array_append_new(frames, json_pack("[o s o o s*]", json_count(frame.method),
							base_name(profile_string(profile, frame.file)),
							json_count(frame.line), json_count(frame.parent), text));
	}
	/* Warnings about source files go to stderr and not into the page, where they would tell its readers which files
	 * this machine has. */
	for (char *message; files && (message = source_files_next_warning(files)); free(message))
		log_warning("%s", message);
	return frames;
}

/* The script takes locations and stacks as one array for each field, which is smaller than an array for each row. */
static void add_locations(json_t *data, const struct profile *profile)
{
	json_t *codes = json_array(), *offsets = json_array(), *frames = json_array();
	for (uint32_t id = 0; id < profile->location_count; id++) {
		struct profile_location location = profile_location(profile, id);
		json_array_append_new(codes, json_integer(location.code));
		json_array_append_new(offsets, json_integer(location.offset));
		json_array_append_new(frames, json_integer(location.frame));
	}
	json_object_set_new(data, "locationCodes", codes);
	json_object_set_new(data, "locationOffsets", offsets);
	json_object_set_new(data, "locationFrames", frames);
}

static void add_stacks(json_t *data, const struct profile *profile)
{
	json_t *locations = json_array(), *parents = json_array();
	for (uint32_t id = 0; id < profile->stack_count; id++) {
		struct profile_stack stack = profile_stack(profile, id);
		json_array_append_new(locations, json_integer(stack.location));
		json_array_append_new(parents, json_integer(stack.parent));
	}
	json_object_set_new(data, "stackLocations", locations);
	json_object_set_new(data, "stackParents", parents);
}

/* The stacks whose innermost location has approximate frames, and the frame of each interpreted bytecode by stack. */
static void add_places(json_t *data, const struct call_tree *tree)
{
	json_t *approximate = json_array(), *interpreted = json_array();
	for (uint32_t id = 1; id < tree->profile->stack_count; id++)
		if (tree->nodes[id].is_approximate)
			json_array_append_new(approximate, json_integer(id));
	vec_foreach(id, &tree->sampled_nodes) {
		struct self_place place = self_place_of(tree->profile, *id);
		if (place.is_interpreted)
			json_array_append_new(interpreted,
					      json_pack("[o o]", json_count(*id), json_count(place.frame)));
	}
	json_object_set_new(data, "approximateStacks", approximate);
	json_object_set_new(data, "interpretedStacks", interpreted);
}

/* One flat array, with six numbers for each count that the view selects. */
static json_t *make_counts(const struct summary *summary)
{
	json_t *counts = json_array();
	for (size_t row = 0; row < summary->profile->count_rows; row++) {
		struct profile_count count = profile_count(summary->profile, row);
		if (!summary_selects(summary, &count))
			continue;
		const uint64_t numbers[] = { count.bucket, count.thread,  count.event,
					     count.stack,  count.samples, count.weight };
		for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
			json_array_append_new(counts, json_count(numbers[i]));
	}
	return counts;
}

static json_t *make_data(const struct analysis *analysis)
{
	const struct summary *summary = analysis->summary;
	const struct profile *profile = summary->profile;
	json_t *events = json_array(), *warnings = json_array(), *methods = json_array(), *threads = json_array();
	for (size_t i = 0; i < profile->event_count; i++)
		json_array_append_new(events, json_string(profile->trial->events[i]));
	vec_foreach(warning, &analysis->warnings)
		if (warning_applies(warning, OUTPUT_EXPORT))
			json_array_append_new(warnings, json_string(warning->message));
	vec_foreach(name, &profile->method_names)
		json_array_append_new(methods, json_string(*name));
	vec_foreach(row, &summary->threads.rows) {
		const struct profile_thread *thread = profile_thread(profile, row->key[0]);
		if (row->totals.samples[summary->main_event] > 0)
			json_array_append_new(threads, json_pack("[o o s]", json_count(row->key[0]),
								 json_count(thread->tid), thread->name));
	}
	_cleanup_free_ bool *is_frame_listed = xcalloc(profile->frame_count + 1, sizeof(bool));
	json_t *codes = make_codes(analysis, is_frame_listed);
	json_t *frames = make_frames(analysis, is_frame_listed);
	json_t *data = json_pack("{so so so so so so so so sb so}", "trial",
				 json_trial(profile->trial, profile->elapsed_ns, profile->trial->delay_ns), "events",
				 events, "warnings", warnings, "methods", methods, "threads", threads, "codes", codes,
				 "frames", frames, "bucketSeconds", json_seconds(profile->bucket_ns), "hasStacks",
				 profile->has_stacks, "mainEvent", json_count(summary->main_event));
	add_locations(data, profile);
	add_stacks(data, profile);
	add_places(data, &analysis->call_tree);
	json_object_set_new(data, "counts", make_counts(summary));
	return data;
}

/* Escapes "<" in the JSON, so that a target's text cannot close the <script> element that holds it, or open another. */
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

void html_report_print(const struct analysis *analysis, FILE *out)
{
	const char *end = strstr(page_markup, "</body>");
	fprintf(out, "%.*s<style>\n%s</style>\n<script id=\"data\" type=\"application/json\">",
		(int)(end - page_markup), page_markup, page_rules);
	json_t *data = make_data(analysis);
	json_dump_callback(data, write_escaped, out, JSON_COMPACT | JSON_REAL_PRECISION(12));
	json_decref(data);
	fprintf(out, "</script>\n<script>\n\"use strict\";\n%s%s%s%s</script>\n%s", page_model, page_flame,
		page_listing, page_main, end);
}
