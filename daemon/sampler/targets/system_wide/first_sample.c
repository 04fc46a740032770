#include "daemon/sampler/targets/system_wide/first_sample.h"

#include <fcntl.h>

#include "common/os/io.h"
#include "daemon/sampler/targets/mappings.h"

#define MAX_ENDED_ANCESTORS 64

struct introduction {
	struct followed *process;
	uint64_t time_ns; /* of the sample */
	struct history *history;
	struct process_history *past; /* the process's own entry */
	struct look_ahead look_ahead;
};

/* Call this after reading /proc and before asking the history whether what was read is what was sampled. */
static void catch_up(const struct introduction *intro)
{
	intro->look_ahead.run(intro->look_ahead.context, intro->history);
}

static void replay_mappings(const struct introduction *intro)
{
	struct cursor mappings = cursor_of(intro->past->mappings.items, intro->past->mappings.count);
	struct mapping_record mapping;
	for (const char *path; history_next_mapping(&mappings, &mapping, &path);)
		followed_mapped(intro->process, &mapping, path);
}

static void send_living(const struct introduction *intro, struct inspection *inspection, bool is_same_program)
{
	struct followed *process = intro->process;
	if (is_same_program && intro->past->has_all_mappings) {
		if (followed_send_unmapped(process, inspection) == 0)
			replay_mappings(intro);
		return;
	}
	/* The records up to the inspection, an exec included, are then passed over. */
	process->added_ns = inspection->time_ns;
	followed_send_inspected(process, inspection);
	catch_up(intro);
	process->trusted_from_ns = history_last_change_ns(intro->history, process->owner.pid);
}

/* Inspects the nearest ancestor that still runs the program from which the process descends, and returns its pid. */
static pid_t inspect_ancestor(const struct introduction *intro, struct inspection *ret)
{
	const struct process_history *child = intro->past;
	for (int depth = 0; depth < MAX_ENDED_ANCESTORS; depth++) {
		if (!child || child->parent <= 0 || child->has_gained_privilege)
			break;
		const struct process_history *parent = history_find(intro->history, child->parent);
		if (parent && parent->born_ns > child->born_ns)
			break;
		bool has_exited = parent && parent->exited_ns;
		if (!has_exited && inspection_renew(ret, child->parent, intro->process->context->access, false) == 0) {
			catch_up(intro);
			if (history_last_exec_ns(intro->history, child->parent) < child->born_ns)
				return child->parent;
		}
		child = parent;
	}
	return -ESRCH;
}

/* A child that has neither execed nor mapped anything has the mappings that its parent had at the fork. */
static void send_parents_mappings(const struct introduction *intro, const struct task_handles *parent)
{
	struct followed *process = intro->process;
	int r = mappings_send_all(process->owner.resolver->queue, parent, process->owner.number, NULL);
	catch_up(intro);
	if (r < 0 || history_last_change_ns(intro->history, intro->past->parent) >= intro->past->born_ns)
		followed_mark_stale(process, 0);
}

static void read_name(const struct inspection *inspection, char ret[TASK_NAME_BYTES])
{
	struct proc_stat stat;
	if (proc_read_stat(inspection->handles.dir_fd, "stat", &stat) == 0)
		copy_text(ret, TASK_NAME_BYTES, stat.name);
}

/* Returns false if there is no telling whose the program was. */
static bool send_ended(const struct introduction *intro)
{
	struct followed *process = intro->process;
	/* Under this setting, the kernel leaves no sign of an exec that gains privilege. */
	if (io_read_number(AT_FDCWD, "/proc/sys/fs/suid_dumpable", 0) == 1)
		return false;
	_cleanup_(inspection_clear) struct inspection inspection = INSPECTION_EMPTY;
	pid_t ancestor = inspect_ancestor(intro, &inspection);
	if (ancestor < 0)
		return false;
	if (!process->record.name[0])
		read_name(&inspection, process->record.name);
	if (followed_send_presumed(process, &inspection) < 0)
		return true;

	if (intro->past->has_all_mappings)
		replay_mappings(intro);
	else if (intro->past->changed_ns == 0 && ancestor == intro->past->parent)
		send_parents_mappings(intro, &inspection.handles);
	else
		followed_mark_stale(process, 0);
	return true;
}

/* A process has one row in the profile, even if the trial has forgotten it in between. */
static void describe_job(const struct introduction *intro)
{
	struct process_record *record = &intro->process->record;
	struct process_history *past = intro->past;
	if (past->job_id)
		record->job.id = past->job_id;
	past->job_id = record->job.id;
	record->job.revision = past->job_revision;
	record->job.start_ns = past->born_ns;
	record->time_ns = MAX(past->born_ns, past->exec_ns);
	memcpy(record->name, past->name, sizeof(record->name));
	intro->process->exited_ns = past->is_loading ? 0 : past->exited_ns;
	intro->process->has_leader_exited = intro->process->exited_ns != 0;
	intro->process->is_loading = intro->process->is_alone_since_exec = past->is_loading;
}

/* A kernel thread and a process that is exiting both fail an inspection, but have a name. */
static void read_remains(struct followed *process)
{
	struct proc_stat stat;
	_cleanup_close_ int dir_fd = process->gone_ns ? -1 : proc_open(process->owner.pid);
	if (dir_fd < 0 || proc_read_stat(dir_fd, "stat", &stat) < 0)
		return;
	process->record.is_kernel_thread = stat.is_kernel_thread;
	if (stat.is_kernel_thread || !process->record.name[0])
		copy_text(process->record.name, sizeof(process->record.name), stat.name);
}

void first_sample_introduce(struct followed *process, uint64_t time_ns, struct history *history,
			    struct look_ahead look_ahead)
{
	pid_t pid = process->owner.pid;
	struct followed_context *context = process->context;
	struct introduction intro = { process, time_ns, history, history_find_or_add(history, pid), look_ahead };
	describe_job(&intro);

	_cleanup_(inspection_clear) struct inspection own = INSPECTION_EMPTY;
	bool is_alive = !process->gone_ns && inspection_renew(&own, pid, context->access, context->with_memory) == 0;
	catch_up(&intro);
	if (!is_alive)
		read_remains(process);

	bool is_same_program = is_alive && history_last_exec_ns(history, pid) <= time_ns;
	bool is_sent = !is_same_program && !process->record.is_kernel_thread && send_ended(&intro);
	if (!is_sent && is_alive)
		send_living(&intro, &own, is_same_program);
	if (!process->owner.resolver)
		followed_send_unplaced(process);
}
