#include "client/render/sections.h"

json_t *json_processes(const struct analysis *analysis)
{
	const struct summary *summary = analysis->summary;
	json_t *list = json_array();
	vec_foreach(row, &summary->processes.rows) {
		const struct profile_process *process = profile_process(summary->profile, row->key[0]);
		json_t *object = json_pack("{so ss}", "pid", json_count(process->pid), "name", process->name);
		json_array_append_new(list, json_with_totals(summary, object, &row->totals));
	}
	return list;
}
