/* --format trace: the Trace Event JSON that Perfetto and chrome://tracing open, with a slice for each process.
 *
 * A viewer draws a row for each thread of a trace. A row for each process would make a build a staircase of thousands,
 * so the whole trial is one process here, and each lane of jobs.h one of its threads. */

#include "client/render/jobs/command_text.h"
#include "client/render/jobs/json_job.h"
#include "client/render/render.h"

#define TRACE_PID 1

/* Perfetto takes thread 0 for the idle task, and the thread with the process's id for its main one. */
static json_t *lane_id(uint32_t lane)
{
	return json_count((uint64_t)lane + TRACE_PID + 1);
}

static json_t *make_name(const char *kind, uint32_t lane, json_t *name)
{
	return json_pack("{ss ss ss si si so s{so}}", "name", kind, "cat", "__metadata", "ph", "M", "ts", 0, "pid",
			 TRACE_PID, "tid", lane_id(lane), "args", "name", name);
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

void trace_report_print(const struct analysis *analysis, FILE *out)
{
	const struct profile *profile = analysis->summary->profile;
	_cleanup_(jobs_clear) struct jobs jobs;
	jobs_find(analysis->summary, &jobs);
	if (!profile->has_jobs)
		log_warning("the trace is empty. %s", jobs_absence(profile));

	fputs("{\"displayTimeUnit\":\"ms\",\"traceEvents\":[\n", out);
	json_print(make_name("process_name", 0, json_string(profile->trial->command)), out);
	uint32_t named_lanes = 0;
	vec_foreach(job, &jobs.earliest) {
		for (; named_lanes <= (*job)->lane; named_lanes++)
			print_next(make_name("thread_name", named_lanes, json_sprintf("lane %u", named_lanes + 1)),
				   out);
		print_next(make_slice(profile, *job), out);
	}
	fputs("]}\n", out);
}
