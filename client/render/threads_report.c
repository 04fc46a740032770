/* A snapshot, in which each thread has one sample. */

#include "client/analysis/stacks.h"
#include "client/analysis/warnings.h"
#include "client/render/json.h"
#include "client/render/render.h"
#include "client/render/text_page.h"

/* A thread that was caught in a system call is shown from where it made the call. */
static void expand(const struct profile *profile, size_t row, stack_frame_vec *frames)
{
	stacks_expand(profile, profile->data->count_stacks[row], frames);
	if (frames->count > 1 &&
	    streq(profile_string(profile, profile_code_at(profile, frames->items[0].location)->source), "[kernel]"))
		vec_remove(frames, 0, 1);
}

static json_t *describe_frame(const struct profile *profile, const struct stack_frame *frame)
{
	const Hotasm__Profile *data = profile->data;
	return json_pack("{ss ss so ss}", "method", profile_method(profile, frame->method), "file",
			 frame->frame ? profile_string(profile, data->frame_files[frame->frame]) : "", "line",
			 json_count(frame->frame ? data->frame_lines[frame->frame] : 0), "source",
			 profile_string(profile, profile_code_at(profile, frame->location)->source));
}

static json_t *describe_thread(const struct profile *profile, size_t row, const stack_frame_vec *frames)
{
	const Hotasm__Profile *data = profile->data;
	const Hotasm__Thread *thread = data->threads[data->count_threads[row]];
	json_t *list = json_array();
	vec_foreach(frame, frames)
		json_array_append_new(list, describe_frame(profile, frame));
	return json_pack("{so so ss ss ss* so so}", "pid", json_count(data->processes[thread->process]->pid), "tid",
			 json_count(thread->tid), "name", profile_string(profile, thread->name), "state",
			 stacks_state_name(profile_state(profile, row)), "java_state",
			 thread->java_state ? profile_string(profile, thread->java_state) : NULL, "cpu_ns",
			 json_count(thread->cpu_ns), "frames", list);
}

static void print_thread(const struct profile *profile, size_t row, const stack_frame_vec *frames, FILE *out)
{
	const Hotasm__Profile *data = profile->data;
	const Hotasm__Thread *thread = data->threads[data->count_threads[row]];
	fprintf(out, "\"%s\" tid %u, %s%s%s, %" PRIu64 " ns of CPU\n", profile_string(profile, thread->name),
		thread->tid, stacks_state_name(profile_state(profile, row)), thread->java_state ? ", " : "",
		profile_string(profile, thread->java_state), thread->cpu_ns);
	vec_foreach(frame, frames) {
		_cleanup_free_ char *text =
			page_frame_text(profile, frame->method, frame->frame ? data->frame_files[frame->frame] : 0,
					frame->frame ? data->frame_lines[frame->frame] : 0);
		fprintf(out, "    %s\n", text);
	}
	fputc('\n', out);
}

static json_t *describe_warnings(const struct summary *summary)
{
	json_t *list = json_array();
	vec_foreach(warning, &summary->warnings)
		if (warning_applies(warning, OUTPUT_THREADS))
			json_array_append_new(list, json_warning(warning));
	return list;
}

static void print_warnings(const struct summary *summary, FILE *out)
{
	vec_foreach(warning, &summary->warnings)
		if (warning_applies(warning, OUTPUT_THREADS))
			page_warning(&(struct page){ out, summary }, "%s", warning->message);
}

void threads_report_print(const struct profile *profile, enum report_format format, FILE *out)
{
	const Hotasm__Profile *data = profile->data;
	_cleanup_vec_ stack_frame_vec frames = { 0 };
	_cleanup_vec_ u64_vec order = { 0 };
	for (uint32_t row = 0; row < data->n_count_threads; row++)
		vec_add(&order, (uint64_t)data->threads[data->count_threads[row]]->tid << 32 | row);
	vec_sort(&order, compare_u64);

	json_t *threads = format == FORMAT_JSON ? json_array() : NULL;
	vec_foreach(entry, &order) {
		expand(profile, (uint32_t)*entry, &frames);
		if (threads)
			json_array_append_new(threads, describe_thread(profile, (uint32_t)*entry, &frames));
		else
			print_thread(profile, (uint32_t)*entry, &frames, out);
	}

	struct view view = VIEW_DEFAULTS;
	_cleanup_(summary_freep) struct summary *summary = summary_new(profile, &view);
	if (threads)
		json_print(json_pack("{si so so}", "format", JSON_FORMAT_VERSION, "threads", threads, "warnings",
				     describe_warnings(summary)),
			   out);
	else
		print_warnings(summary, out);
}
