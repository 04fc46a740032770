/* The output of "threads", as text or JSON. Its profile is a snapshot, which has one sample for each thread. */

#include "client/analysis/frame_text.h"
#include "client/render/json.h"
#include "client/render/render.h"
#include "client/render/text_page.h"

/* Leaves out an innermost kernel frame, so that a thread in a system call is shown from where it made the call. */
static void find_frames(const struct call_tree *tree, uint32_t node, call_frame_vec *frames)
{
	call_tree_path(tree, node, frames);
	const struct profile_code *innermost = profile_code_at(tree->profile, tree->nodes[node].location);
	if (frames->count > 1 && streq(profile_string(tree->profile, innermost->origin), "[kernel]"))
		vec_remove(frames, 0, 1);
}

static json_t *describe_frame(const struct profile *profile, const struct call_frame *frame)
{
	return json_pack("{ss ss so ss so*}", "method", profile_method(profile, frame->method), "file",
			 profile_string(profile, frame->file), "line", json_count(frame->line), "source",
			 profile_string(profile, profile_code_at(profile, frame->location)->origin), "approximate",
			 frame->is_approximate ? json_true() : NULL);
}

static json_t *describe_thread(const struct profile *profile, const struct profile_count *count,
			       const call_frame_vec *frames)
{
	const struct profile_thread *thread = profile_thread(profile, count->thread);
	json_t *list = json_array();
	vec_foreach(frame, frames)
		json_array_append_new(list, describe_frame(profile, frame));
	return json_pack("{so so ss ss ss* so so}", "pid", json_count(profile_process(profile, thread->process)->pid),
			 "tid", json_count(thread->tid), "name", thread->name, "state",
			 profile_state_name(count->state), "java_state", thread->java_state, "cpu_ns",
			 json_count(thread->cpu_ns), "frames", list);
}

static void print_thread(const struct page *page, const struct profile_count *count, const call_frame_vec *frames)
{
	const struct profile *profile = page->summary->profile;
	const struct profile_thread *thread = profile_thread(profile, count->thread);
	page_paragraph(page, 0, "\"%s\" tid %u, %s%s%s, %" PRIu64 " ns of CPU", thread->name, thread->tid,
		       profile_state_name(count->state), thread->java_state ? ", " : "",
		       thread->java_state ? thread->java_state : "", thread->cpu_ns);
	vec_foreach(frame, frames) {
		_cleanup_free_ char *text =
			frame_text(profile, page_method(page, frame->method), frame->file, frame->line);
		page_line(page, 0, "    %s%s", frame->is_approximate ? "~" : "", text);
	}
	fputc('\n', page->out);
}

static json_t *describe_warnings(const struct analysis *analysis)
{
	json_t *list = json_array();
	vec_foreach(warning, &analysis->warnings)
		if (warning_applies(warning, OUTPUT_THREADS))
			json_array_append_new(list, json_warning(warning));
	return list;
}

static void print_warnings(const struct page *page)
{
	vec_foreach(warning, &page->analysis->warnings)
		if (warning_applies(warning, OUTPUT_THREADS))
			page_warning(page, "%s", warning->message);
}

void threads_report_print(const struct profile *profile, const struct view *options, FILE *out)
{
	/* The default view selects every count, so each thread's stack is in the call tree. */
	struct view view = VIEW_DEFAULTS;
	view.width = options->width;
	view.has_full_names = options->has_full_names;
	_cleanup_(analysis_freep) struct analysis *analysis = analysis_new(profile, &view);
	struct page page = { out, analysis->summary, NULL, analysis, analysis->summary->names };

	/* The tid is in the upper half of each entry and the row in the lower, so that sorting orders rows by tid. */
	_cleanup_vec_ u64_vec by_tid = { 0 };
	for (uint32_t row = 0; row < profile->count_rows; row++)
		vec_add(&by_tid,
			(uint64_t)profile_thread(profile, profile_count(profile, row).thread)->tid << 32 | row);
	vec_sort(&by_tid, compare_u64);

	_cleanup_vec_ call_frame_vec frames = { 0 };
	json_t *threads = options->format == FORMAT_JSON ? json_array() : NULL;
	vec_foreach(entry, &by_tid) {
		struct profile_count count = profile_count(profile, (uint32_t)*entry);
		find_frames(&analysis->call_tree, count.stack, &frames);
		if (threads)
			json_array_append_new(threads, describe_thread(profile, &count, &frames));
		else
			print_thread(&page, &count, &frames);
	}
	if (threads)
		json_print(json_pack("{si so so}", "format", JSON_FORMAT_VERSION, "threads", threads, "warnings",
				     describe_warnings(analysis)),
			   out);
	else
		print_warnings(&page);
}
