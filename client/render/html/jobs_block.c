#include "client/render/html/jobs_block.h"

#include "client/analysis/jobs.h"
#include "client/render/html/columns.h"
#include "client/render/jobs/command_text.h"

static json_t *describe_job(const struct jobs *jobs, const struct job *job)
{
	const struct profile_process *process = job->process, *first = jobs->all.items[0].process;
	_cleanup_free_ char *title = command_text_title(process), *command = command_text_whole(process);
	_cleanup_free_ char *note = command_text_explain(process->command_line);
	return json_pack("{so so so* so* so so so sb so ss ss ss*}", "id", json_count((uint64_t)(process - first)),
			 "pid", json_count(process->pid), "parent",
			 process->parent ? json_count((uint64_t)(process->parent - first)) : NULL, "parentPid",
			 process->parent ? json_count(process->parent->pid) : NULL, "lane", json_count(job->lane),
			 "start", json_count(process->start_ns), "end", json_count(process->end_ns), "hasEnded",
			 process->has_ended, "cpuNs", json_count(job->cpu_ns), "title", title, "command", command,
			 "note", note);
}

static json_t *describe_stretches(const struct jobs *jobs, const stretch_vec *stretches)
{
	json_t *table = json_object();
	json_t *ids = column_new(table, "job"), *starts = column_new(table, "start"), *ends = column_new(table, "end");
	vec_foreach(stretch, stretches) {
		column_add(ids, (uint64_t)(stretch->job - jobs->all.items));
		column_add(starts, stretch->start_ns);
		column_add(ends, stretch->end_ns);
	}
	return table;
}

static const char *find_absence(const struct profile *profile, const struct jobs *jobs)
{
	if (!profile->has_jobs)
		return jobs_absence(profile);
	if (jobs->all.count == 1)
		return JOBS_ONE_PROCESS;
	return jobs->earliest.count == 0 ? JOBS_NONE_SELECTED : "";
}

json_t *jobs_block_make(const struct summary *summary)
{
	_cleanup_(jobs_clear) struct jobs jobs;
	jobs_find(summary, &jobs);
	const char *absence = find_absence(summary->profile, &jobs);
	json_t *list = json_array();
	vec_foreach(job, &jobs.earliest)
		json_array_append_new(list, describe_job(&jobs, *job));
	return json_pack("{ss so so so so so}", "absence", absence, "start", json_count(summary->time.from_ns), "end",
			 json_count(summary->time.to_ns), "jobs", list, "runs", describe_stretches(&jobs, &jobs.runs),
			 "alone", describe_stretches(&jobs, &jobs.stretches));
}
