/* The JSON report's "processes". */

#include "client/render/jobs/json_job.h"
#include "client/render/sections.h"

/* The hottest first, and last those that the profile has no thread of. */
json_t *json_processes(const struct analysis *analysis)
{
	const struct summary *summary = analysis->summary;
	_cleanup_(jobs_clear) struct jobs jobs;
	jobs_find(summary, &jobs);
	json_t *list = json_array();
	vec_foreach(row, &summary->processes.rows) {
		json_t *object = json_job(summary->profile, &jobs.all.items[row->key[0]]);
		json_array_append_new(list, json_with_totals(summary, object, &row->totals));
	}
	for (uint32_t i = 0; i < jobs.all.count; i++)
		if (jobs.all.items[i].is_selected && !totals_table_find(&summary->processes, i, 0))
			json_array_append_new(
				list, json_with_totals(summary, json_job(summary->profile, &jobs.all.items[i]), NULL));
	return list;
}
