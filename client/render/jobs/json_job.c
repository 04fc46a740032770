#include "client/render/jobs/json_job.h"

#include "client/render/jobs/command_text.h"

json_t *json_job(const struct profile *profile, const struct job *job)
{
	const struct profile_process *process = job->process;
	_cleanup_(argument_vec_clear) argument_vec arguments = { 0 };
	profile_process_arguments(process, &arguments);
	json_t *argv = json_array();
	vec_foreach(argument, &arguments)
		json_array_append_new(argv, json_string(*argument));

	json_t *parent = process->parent ? json_count(process->parent->pid) : NULL;
	json_t *start = profile->has_jobs ? json_count(process->start_ns) : NULL;
	json_t *end = profile->has_jobs ? json_count(process->end_ns) : NULL;
	json_t *has_ended = profile->has_jobs ? json_boolean(process->has_ended) : NULL;
	json_t *object =
		json_pack("{so ss so? so ss so? so? so? so}", "pid", json_count(process->pid), "name", process->name,
			  "parent", parent, "argv", argv, "argv_state", command_text_state(process), "start_ns", start,
			  "end_ns", end, "ended", has_ended, "cpu_ns", json_count(job->cpu_ns));
	if (profile->has_containers)
		json_object_update_new(object, json_pack("{ss ss}", "cgroup", process->cgroup, "container",
							 profile_container(profile, process->container)->name));
	return object;
}
