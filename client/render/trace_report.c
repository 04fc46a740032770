/* --format trace: the Trace Event JSON that Perfetto and chrome://tracing open, with a slice for each process and for
 * each phase. Its clock is the running time, so a pause is an instant.
 *
 * A viewer draws a row for each thread of a trace. A row for each process would make a build a staircase of thousands,
 * so the whole trial is one process here, and each lane of jobs.h one of its threads. */

#include "client/render/jobs/command_text.h"
#include "client/render/jobs/json_job.h"
#include "client/render/render.h"

#define TRACE_PID 1
/* As the main thread, the row of the phases is drawn first. */
#define PHASES_TID TRACE_PID

/* Perfetto takes thread 0 for the idle task, and the thread with the process's id for its main one. */
static json_t *lane_id(uint32_t lane)
{
	return json_count((uint64_t)lane + TRACE_PID + 1);
}

static json_t *make_name(const char *kind, json_t *tid, json_t *name)
{
	return json_pack("{ss ss ss si si so s{so}}", "name", kind, "cat", "__metadata", "ph", "M", "ts", 0, "pid",
			 TRACE_PID, "tid", tid, "args", "name", name);
}

/* Both ends are rounded down to microseconds, so that slices which nest or follow each other still do. */
static json_t *make_slice(const struct profile *profile, const struct job *job)
{
	uint64_t start_us = job->process->start_ns / NS_PER_US, end_us = job->process->end_ns / NS_PER_US;
	_cleanup_free_ char *title = command_text_title(job->process);
	return json_pack("{ss ss ss so so si so so}", "name", title, "cat", "process", "ph", "X", "ts",
			 json_count(start_us), "dur", json_count(end_us - start_us), "pid", TRACE_PID, "tid",
			 lane_id(job->lane), "args", json_job(profile, job));
}

/* Events are printed as they are made, since a large build's would take far more memory than its profile. */
static void print_next(json_t *event, FILE *out)
{
	fputc(',', out);
	json_print(event, out);
}

/* A phase that goes on after a pause is one slice. */
static void print_phases(const struct summary *summary, FILE *out)
{
	const struct time_span *spans = summary->time.spans.items;
	for (size_t first = 0, end; first < summary->time.spans.count; first = end) {
		uint32_t phase = spans[first].epoch->phase;
		for (end = first + 1; end < summary->time.spans.count; end++)
			if (spans[end].epoch->phase != phase || spans[end].start_ns != spans[end - 1].end_ns)
				break;
		uint64_t start_us = spans[first].start_ns / NS_PER_US, end_us = spans[end - 1].end_ns / NS_PER_US;
		if (phase != PHASE_NONE)
			print_next(json_pack("{ss ss ss so so si si}", "name",
					     profile_phase_name(summary->profile, phase), "cat", "phase", "ph", "X",
					     "ts", json_count(start_us), "dur", json_count(end_us - start_us), "pid",
					     TRACE_PID, "tid", PHASES_TID),
				   out);
	}
}

static void print_pauses(const struct summary *summary, FILE *out)
{
	const struct profile_time *time = &summary->profile->time;
	for (size_t i = 1; i < time->epochs.count; i++) {
		const struct profile_epoch *epoch = &time->epochs.items[i];
		uint64_t pause_ns = epoch->paused_ns - epoch[-1].paused_ns;
		if (pause_ns > 0 && epoch->start_ns >= summary->time.from_ns && epoch->start_ns <= summary->time.to_ns)
			print_next(json_pack("{ss ss ss ss so si si s{so}}", "name", "pause", "cat", "pause", "ph", "i",
					     "s", "p", "ts", json_count(epoch->start_ns / NS_PER_US), "pid", TRACE_PID,
					     "tid", PHASES_TID, "args", "seconds", json_seconds(pause_ns)),
				   out);
	}
}

void trace_report_print(const struct analysis *analysis, FILE *out)
{
	const struct profile *profile = analysis->summary->profile;
	_cleanup_(jobs_clear) struct jobs jobs;
	jobs_find(analysis->summary, &jobs);
	if (!profile->has_jobs)
		log_warning("the trace is empty. %s", jobs_absence(profile));

	fputs("{\"displayTimeUnit\":\"ms\",\"traceEvents\":[\n", out);
	json_print(make_name("process_name", lane_id(0), json_string(profile->trial->command)), out);
	if (profile_time_has_phases(&profile->time))
		print_next(make_name("thread_name", json_integer(PHASES_TID), json_string("phases")), out);
	print_phases(analysis->summary, out);
	print_pauses(analysis->summary, out);
	uint32_t named_lanes = 0;
	vec_foreach(job, &jobs.earliest) {
		for (; named_lanes <= (*job)->lane; named_lanes++)
			print_next(make_name("thread_name", lane_id(named_lanes),
					     json_sprintf("lane %u", named_lanes + 1)),
				   out);
		print_next(make_slice(profile, *job), out);
	}
	fputs("]}\n", out);
}
