/* The output of "threads", as text or JSON. Its profile is a snapshot, which has one sample for each thread. */

#include "client/analysis/frame_text.h"
#include "client/analysis/waits/deadlocks.h"
#include "client/render/json.h"
#include "client/render/render.h"
#include "client/render/text_fit.h"
#include "client/render/text_page.h"
#include "common/map.h"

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
	const struct profile_thread *holder = deadlocks_holder(profile, thread);
	return json_pack("{so so ss ss ss* ss* ss* so* so so}", "pid",
			 json_count(profile_process(profile, thread->process)->pid), "tid", json_count(thread->tid),
			 "name", thread->name, "state", profile_state_name(count->state), "java_state",
			 thread->java_state, "virtual_thread", thread->virtual_thread, "awaited", thread->awaited,
			 "held_by", holder ? json_count(holder->tid) : NULL, "cpu_ns", json_count(thread->cpu_ns),
			 "frames", list);
}

/* "blocked on X, held by Y", for a thread that awaits something. The caller frees it. */
static char *wait_text(const struct profile *profile, const struct profile_thread *thread)
{
	const struct profile_thread *holder = deadlocks_holder(profile, thread);
	if (!holder)
		return xstrdup(thread->awaited);
	if (!holder->virtual_thread)
		return xasprintf("%s, held by \"%s\" tid %u", thread->awaited, holder->name, holder->tid);
	return xasprintf("%s, held by \"%s\" tid %u, which carries virtual thread \"%s\"", thread->awaited,
			 holder->name, holder->tid, holder->virtual_thread);
}

static void print_detail(const struct page *page, const char *text)
{
	fputs("  ", page->out);
	page_paragraph(page, 2, "%s", text);
}

/* The threads of a pool have the same frames, so each frame's line is made once, and kept in `lines`. */
static void print_frame(const struct page *page, const struct call_frame *frame, struct map *lines)
{
	uint64_t function = (uint64_t)frame->method << 32 | frame->file;
	uint64_t place = (uint64_t)frame->line << 1 | frame->is_approximate;
	char *line = map_get_pointer(lines, function, place);
	if (!line) {
		_cleanup_free_ char *text =
			frame_text(page->summary->profile, page_method(page, frame->method), frame->file, frame->line);
		_cleanup_free_ char *whole = xasprintf("    %s%s", frame->is_approximate ? "~" : "", text);
		line = text_fit(whole, page_room(page, 0));
		map_put_pointer(lines, function, place, line);
	}
	fputs(line, page->out);
	fputc('\n', page->out);
}

static void free_lines(struct map *lines)
{
	map_foreach(slot, lines)
		free(map_slot_pointer(slot));
	map_clear(lines);
}

static void print_thread(const struct page *page, const struct profile_count *count, const call_frame_vec *frames,
			 struct map *lines)
{
	const struct profile *profile = page->summary->profile;
	const struct profile_thread *thread = profile_thread(profile, count->thread);
	page_paragraph(page, 0, "\"%s\" tid %u, %s%s%s, %" PRIu64 " ns of CPU", thread->name, thread->tid,
		       profile_state_name(count->state), thread->java_state ? ", " : "",
		       thread->java_state ? thread->java_state : "", thread->cpu_ns);
	if (thread->virtual_thread) {
		_cleanup_free_ char *text = xasprintf("carries virtual thread \"%s\"", thread->virtual_thread);
		print_detail(page, text);
	}
	if (thread->awaited) {
		_cleanup_free_ char *text = wait_text(profile, thread);
		print_detail(page, text);
	}
	vec_foreach(frame, frames)
		print_frame(page, frame, lines);
	fputc('\n', page->out);
}

static json_t *describe_deadlocks(const struct profile *profile, const deadlock_vec *deadlocks)
{
	json_t *list = json_array();
	vec_foreach(deadlock, deadlocks) {
		json_t *tids = json_array();
		vec_foreach(thread, &deadlock->threads)
			json_array_append_new(tids, json_count(profile_thread(profile, *thread)->tid));
		json_array_append_new(list, json_pack("{so sb}", "tids", tids, "has_timeout", deadlock->has_timeout));
	}
	return list;
}

static void print_deadlock(const struct page *page, const struct deadlock *deadlock)
{
	const struct profile *profile = page->summary->profile;
	page_paragraph(page, 0, "DEADLOCK%s:", deadlock->has_timeout ? ", until a timeout ends one of its waits" : "");
	vec_foreach(index, &deadlock->threads) {
		const struct profile_thread *thread = profile_thread(profile, *index);
		_cleanup_free_ char *wait = wait_text(profile, thread);
		_cleanup_free_ char *text = xasprintf("\"%s\" tid %u is %s", thread->name, thread->tid, wait);
		print_detail(page, text);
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
	_cleanup_(free_lines) struct map lines = { 0 };
	json_t *threads = options->format == FORMAT_JSON ? json_array() : NULL;
	vec_foreach(entry, &by_tid) {
		struct profile_count count = profile_count(profile, (uint32_t)*entry);
		find_frames(&analysis->call_tree, count.stack, &frames);
		if (threads)
			json_array_append_new(threads, describe_thread(profile, &count, &frames));
		else
			print_thread(&page, &count, &frames, &lines);
	}

	_cleanup_(deadlocks_clear) deadlock_vec deadlocks = { 0 };
	deadlocks_find(profile, &deadlocks);
	if (threads) {
		json_print(json_pack("{si so so so}", "format", JSON_FORMAT_VERSION, "threads", threads, "deadlocks",
				     describe_deadlocks(profile, &deadlocks), "warnings", describe_warnings(analysis)),
			   out);
		return;
	}
	vec_foreach(deadlock, &deadlocks)
		print_deadlock(&page, deadlock);
	print_warnings(&page);
}
