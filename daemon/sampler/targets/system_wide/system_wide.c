#include "daemon/sampler/targets/system_wide/system_wide.h"

#include <fcntl.h>
#include <sys/stat.h>

#define SWEEP_INTERVAL_NS (2 * NS_PER_S)
#define ROOT_CGROUP_ID 1
#define IDLE_PROCESS_NS (60 * NS_PER_S)

static int assign_first_resolver(const struct trial_spec *spec, struct resolvers *resolvers, struct failure *failure)
{
	struct stat root;
	_cleanup_close_ int root_fd = open("/", O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (root_fd < 0 || fstat(root_fd, &root) < 0)
		return fail(failure, negative_errno(), "cannot open the root directory: %s", strerror(errno));
	struct process_identity caller = { spec->caller.uid, spec->caller.gid, &(u32_vec){ 0 },
					   root_fd,          root.st_dev,      root.st_ino };
	struct resolver_process *first;
	return resolvers_find(resolvers, &caller, &first, failure);
}

int system_wide_new(const struct trial_spec *spec, struct resolvers *resolvers, struct system_wide **ret,
		    struct failure *failure)
{
	struct system_wide wide = { 0 };
	int r = assign_first_resolver(spec, resolvers, failure);
	if (r == 0)
		r = cgroups_new(spec->cgroup_id, &wide.cgroups, failure);
	if (r < 0)
		return r;
	wide.history = history_new();
	*ret = xcopy(&wide, sizeof(wide));
	return 0;
}

void system_wide_free(struct system_wide *wide)
{
	if (!wide)
		return;
	history_free(wide->history);
	cgroups_free(wide->cgroups);
	free(wide);
}

bool system_wide_wants(struct system_wide *wide, const struct sample *sample)
{
	if (cgroups_target_fd(wide->cgroups) < 0 || sample->cgroup_id == 0)
		return true;
	return !cgroups_is_outside(wide->cgroups, cgroups_path(wide->cgroups, sample->cgroup_id, sample->pid));
}

void system_wide_note_sample(struct system_wide *wide, struct followed *process, const struct sample *sample)
{
	process->sampled_ns = MAX(process->sampled_ns, sample->time_ns);
	/* Until some controller has been enabled or mounted, the kernel gives every perf sample the root's id. */
	uint64_t id = sample->cgroup_id == ROOT_CGROUP_ID ? 0 : sample->cgroup_id;
	if (process->owner.number == 0 || (process->has_cgroup && process->cgroup_id == id))
		return;
	const char *path = cgroups_path(wide->cgroups, id, sample->pid);
	struct cgroup_record record = { process->owner.number };
	int r = send_queue_add(process->owner.resolver->queue, RECORD_CGROUP, &record, sizeof(record),
			       cursor_of(path, strlen(path) + 1), NULL, 0);
	process->has_cgroup = r == 0;
	process->cgroup_id = id;
}

bool system_wide_sweep(struct system_wide *wide, uint64_t drained_ns)
{
	if (drained_ns < wide->swept_ns + SWEEP_INTERVAL_NS)
		return false;
	/* An entry stays for a while after the exit record, for the last samples and for children that are ending too.
	 */
	history_sweep(wide->history, wide->swept_ns);
	wide->sweep_before_ns = wide->swept_ns;
	wide->swept_ns = drained_ns;
	wide->has_lost_cgroup = cgroups_is_target_removed(wide->cgroups);
	return true;
}

static bool has_changed_identity(const struct inspection *inspection)
{
	struct stat root;
	int dir_fd = inspection->handles.dir_fd;
	if (dir_fd < 0 || fstatat(dir_fd, "root", &root, 0) < 0)
		return false;
	return inspection_has_other_uid(inspection) || root.st_dev != inspection->root_device ||
	       root.st_ino != inspection->root_inode;
}

bool system_wide_review(const struct system_wide *wide, struct followed *process, size_t process_count)
{
	bool is_busy = process->sampled_ns >= wide->sweep_before_ns;
	bool is_crowded = process_count > process->context->spec->limits.processes;
	if (!is_busy && (is_crowded || process->sampled_ns + IDLE_PROCESS_NS < wide->swept_ns))
		return false;
	/* A daemon that drops its privileges mostly does so soon after it starts, and may then go to sleep. */
	bool was_busy = process->sampled_ns + SWEEP_INTERVAL_NS >= wide->sweep_before_ns;
	if (was_busy && has_changed_identity(&process->inspection))
		followed_mark_stale(process, wide->swept_ns);
	/* Where samples have no cgroup id, the next one has /proc read again. */
	if (process->cgroup_id == 0 && process->inspection.handles.dir_fd >= 0)
		process->has_cgroup = false;
	return true;
}

void system_wide_note_end(struct system_wide *wide, const struct followed *process)
{
	struct process_history *past = history_find(wide->history, process->owner.pid);
	if (!past || past->job_id != process->record.job.id)
		return;
	past->job_revision = process->record.job.revision + 1;
	if (!process->is_forgotten && !past->exited_ns)
		past->exited_ns = process->gone_ns;
}
