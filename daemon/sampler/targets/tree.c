#include "daemon/sampler/targets/tree.h"

#include <fcntl.h>
#include <sys/epoll.h>

#include "common/map.h"
#include "common/os/clock.h"
#include "common/os/io.h"
#include "common/os/pidfd.h"
#include "daemon/sampler/targets/command_line.h"

/* After rereading stale processes from /proc, the tree waits this many times the CPU time that it took. A target that
 * keeps overrunning the rings can then cost root at most a tenth of a CPU. */
#define REST_PER_REREAD 9

/* A large tree's command lines are spread over several drains, so that they do not crowd samples out of the queues. */
#define COMMAND_LINE_BYTES_PER_DRAIN (256 * KIB)

#define UID_CHECK_INTERVAL_NS NS_PER_S

struct tree {
	struct followed_context context;
	struct threads *threads;
	struct system_wide *wide; /* NULL unless the trial is system-wide */
	bool follows_children;
	int epoll_fd; /* holds the pidfd of each live process */
	struct map by_pid;
	VEC(struct followed *) all;
	size_t gone_count;
	uint64_t job_changes;
	bool has_counted_denied; /* of the processes that have ended */
	bool has_execed;         /* until the first exec, a launched command is still a fork of hotasmctl */
	uint64_t created_ns;
	uint64_t lost_until_ns; /* sideband records from before this time may be missing */
	uint64_t recovered_ns, next_reread_ns, uids_checked_ns;
};

bool tree_may_read_memory(const struct trial_spec *spec)
{
	if (spec->limits.read_memory == READ_MEMORY_AUTO)
		return io_read_number(AT_FDCWD, "/proc/sys/kernel/yama/ptrace_scope", 0) < 2;
	return spec->limits.read_memory == READ_MEMORY_ON;
}

struct tree *tree_new(const struct trial_spec *spec, bool follows_children, struct access *access,
		      struct resolvers *resolvers, struct threads *threads)
{
	struct tree tree = {
		.context = { spec, access, resolvers, tree_may_read_memory(spec) },
		.threads = threads,
		.follows_children = follows_children && spec->tid_count == 0,
		.epoll_fd = epoll_create1(EPOLL_CLOEXEC),
		.created_ns = now_ns(),
	};
	return xcopy(&tree, sizeof(tree));
}

void tree_make_system_wide(struct tree *tree, struct system_wide *wide)
{
	tree->wide = wide;
	tree->follows_children = false;
}

void tree_free(struct tree *tree)
{
	if (!tree)
		return;
	vec_foreach(process, &tree->all)
		followed_free(*process);
	vec_free(&tree->all);
	map_clear(&tree->by_pid);
	closep(&tree->epoll_fd);
	free(tree);
}

static struct followed *find(const struct tree *tree, pid_t pid)
{
	return map_get_pointer(&tree->by_pid, (uint64_t)pid, 0);
}

static void mark_gone(struct tree *tree, struct followed *process)
{
	closep(&process->pidfd);
	plan_binding_withdraw(&process->binding, &tree->context.bindings, process->owner.pid);
	tree->job_changes++;
	tree->gone_count += process->gone_ns == 0;
	process->gone_ns = now_ns();
}

static struct followed *add_process(struct tree *tree, pid_t pid, int pidfd, uint64_t time_ns)
{
	struct followed *process = followed_new(&tree->context, pid, pidfd, time_ns);
	vec_add(&tree->all, process);
	tree->job_changes++;
	map_put_pointer(&tree->by_pid, (uint64_t)pid, 0, process);

	struct epoll_event event = { .events = EPOLLIN, .data.ptr = process };
	if (pidfd < 0 || epoll_ctl(tree->epoll_fd, EPOLL_CTL_ADD, pidfd, &event) < 0)
		mark_gone(tree, process);
	return process;
}

/* For a process whose fork was not seen. */
static void note_parent(const struct tree *tree, struct followed *process, const struct inspection *inspection)
{
	const struct followed *parent = find(tree, inspection->status.parent);
	process->record.job.parent_id = parent ? parent->record.job.id : 0;
}

struct thread_owner tree_add(struct tree *tree, pid_t pid, int pidfd, struct inspection *inspection)
{
	struct followed *process = add_process(tree, pid, pidfd, inspection->time_ns);
	note_parent(tree, process, inspection);
	followed_send_inspected(process, inspection);
	return process->owner;
}

/* Adds a process of the trial whose fork record was lost. */
static struct followed *adopt(struct tree *tree, pid_t pid)
{
	struct followed *process = add_process(tree, pid, pidfd_of(pid), now_ns());
	followed_mark_stale(process, 0);
	followed_reread(process);
	note_parent(tree, process, &process->inspection);
	if (process->record.time_ns)
		process->record.job.start_ns = process->record.time_ns;
	return process;
}

static void on_new_process(struct tree *tree, const struct sideband_record *record)
{
	struct followed *known = find(tree, record->pid);
	if (known && record->time_ns < known->added_ns)
		return;
	/* A fork with a known pid means that the old process has ended and its pid has been reused, perhaps by another
	 * user. */
	if (known) {
		if (known->command_line_ns > record->time_ns)
			followed_forget_command_line(known);
		mark_gone(tree, known);
		map_put(&tree->by_pid, (uint64_t)record->pid, 0, 0);
	}

	const struct followed *parent = find(tree, record->parent_pid);
	if (!parent || !followed_is_visible(parent, record->time_ns) || !tree->follows_children)
		return;
	struct followed *process = add_process(tree, record->pid, pidfd_of(record->pid), record->time_ns);
	followed_forked(process, parent, record->time_ns);
	if (record->time_ns < tree->lost_until_ns)
		followed_mark_stale(process, record->time_ns);
	threads_add_born(tree->threads, process->owner, record->tid, record->parent_tid);
}

/* When an exec gains privilege, the kernel removes the process's events and writes an exit record for it, between the
 * record of the exec and those of the new mappings (begin_new_exec() in fs/exec.c). Records for a whole CPU go on
 * after that, so none is believed until the process has passed another check. */
static void on_exit_of_thread(struct tree *tree, struct followed *process, const struct sideband_record *record)
{
	threads_exit(tree->threads, record->tid);
	process->exited_ns = process->is_loading ? 0 : record->time_ns;
	if (record->tid != record->pid)
		return;
	/* After a loss, a process may seem to be loading only because the records of its mappings are missing. */
	if (process->is_loading && !tree_has_lost_sideband(tree))
		process->events_removed_ns = MIN(process->events_removed_ns, record->time_ns);
	/* A command line that was copied after the exit may be that of another process with this pid. */
	if (process->command_line_ns > record->time_ns)
		followed_forget_command_line(process);
	process->has_leader_exited = true;
	if (process->is_alone_since_exec)
		followed_mark_stale(process, record->time_ns);
}

static void on_exec(struct tree *tree, struct followed *process, const struct sideband_record *record)
{
	if (tree->context.spec->from_exec && !tree->has_execed)
		process->record.job.start_ns = record->time_ns;
	tree->has_execed = true;
	tree->job_changes++;
	/* Another thread that execs takes over the main thread's id, and its own id gets no exit record. */
	if (process->has_leader_exited)
		threads_exit_all(tree->threads, process->owner.pid);
	process->has_leader_exited = false;
	process->is_alone_since_exec = true;
	process->is_loading = true;
	followed_execed(process, record->text, record->time_ns);
	if (record->time_ns < tree->lost_until_ns)
		followed_mark_stale(process, record->time_ns);
	if (!followed_is_visible(process, record->time_ns) || tree->context.spec->tid_count > 0)
		return;
	threads_add_existing(tree->threads, process->owner, record->tid);
	threads_rename(tree->threads, record->tid, record->text);
}

void tree_apply(struct tree *tree, const struct sideband_record *record)
{
	if (tree->wide)
		history_apply(tree->wide->history, record);
	bool is_leader = record->pid == record->tid;
	if (record->type == SIDEBAND_FORK && is_leader) {
		on_new_process(tree, record);
		return;
	}
	struct followed *process = find(tree, record->pid);
	if (!process)
		return;
	if (record->type == SIDEBAND_EXIT) {
		on_exit_of_thread(tree, process, record);
		return;
	}
	if (record->type == SIDEBAND_FORK)
		process->is_alone_since_exec = false;
	if (record->type == SIDEBAND_MAPPING)
		process->is_loading = false;
	if (record->type == SIDEBAND_EXEC) {
		on_exec(tree, process, record);
		return;
	}
	if (!followed_is_visible(process, record->time_ns))
		return;

	if (record->type == SIDEBAND_MAPPING) {
		struct mapping_record mapping = record->mapping;
		followed_mapped(process, &mapping, record->text);
	} else if (record->type == SIDEBAND_FORK && tree->follows_children) {
		threads_add_born(tree->threads, process->owner, record->tid, record->parent_tid);
	} else if (record->type == SIDEBAND_NAME) {
		threads_rename(tree->threads, record->tid, record->text);
		if (is_leader)
			followed_renamed(process, record->text);
	}
}

void tree_note_lost_sideband(struct tree *tree)
{
	tree->lost_until_ns = now_ns();
	if (tree->wide)
		history_note_loss(tree->wide->history, tree->lost_until_ns);
	vec_foreach(process, &tree->all) {
		followed_mark_stale(*process, 0);
		/* A lost record may have been that of an exec, or of the last thread's exit. */
		followed_forget_command_line(*process);
		if (!(*process)->gone_ns)
			(*process)->exited_ns = 0;
	}
}

bool tree_admit_sample(struct tree *tree, const struct sample *sample)
{
	struct system_wide *wide = tree->wide;
	if (!wide)
		return true;
	if (!system_wide_wants(wide, sample))
		return false;
	struct followed *process = find(tree, sample->pid);
	if (!process) {
		process = add_process(tree, sample->pid, pidfd_of(sample->pid), sample->time_ns);
		first_sample_introduce(process, sample->time_ns, wide->history, wide->look_ahead);
		/* The name of a thread that has ended cannot be read, but the main thread's is the process's. */
		if (sample->tid == sample->pid && process->record.name[0]) {
			threads_add_existing(tree->threads, process->owner, sample->tid);
			threads_rename(tree->threads, sample->tid, process->record.name);
		}
	}
	system_wide_note_sample(wide, process, sample);
	return true;
}

enum sample_verdict tree_place_sample(struct tree *tree, pid_t pid, uint64_t time_ns, struct thread_owner *ret)
{
	/* An unknown process can have samples only if it inherited the trial's events, so it belongs to the trial. */
	struct followed *process = find(tree, pid);
	if (!process)
		process = adopt(tree, pid);
	*ret = process->owner;
	if (time_ns < process->denied_from_ns)
		return followed_is_trusted(process, time_ns) ? SAMPLE_TRUSTED : SAMPLE_IN_DOUBT;
	/* A denied process that is still sampled has gained no privilege, or the kernel would have removed its events.
	 * It may become dumpable again, so mark it stale to have it checked anew. */
	followed_mark_stale(process, time_ns);
	return SAMPLE_DENIED;
}

void tree_list_readable(const struct tree *tree, int_vec *pids)
{
	if (tree->context.spec->from_exec && !tree->has_execed)
		return;
	vec_foreach(process, &tree->all)
		if (!(*process)->gone_ns && (*process)->inspection.handles.dir_fd >= 0)
			vec_add(pids, (*process)->owner.pid);
}

size_t tree_read_memory(const struct tree *tree, pid_t pid, uint64_t address, void *buffer, size_t size)
{
	const struct followed *process = find(tree, pid);
	if (!process || !tree->context.with_memory)
		return 0;
	return task_read_memory(&process->inspection.handles, address, buffer, size);
}

bool tree_is_allowed(struct tree *tree, pid_t pid, pid_t tid)
{
	struct followed *process = find(tree, pid);
	if (!process)
		return false;
	int dir_fd = process->inspection.handles.dir_fd;
	int r = -ESRCH;
	if (dir_fd >= 0)
		r = access_check(tree->context.access, dir_fd);
	if (r == 0)
		return task_has_thread(dir_fd, tid);
	/* The check also fails if the thread that dir_fd belongs to has ended, so have the process inspected again. */
	followed_mark_stale(process, now_ns());
	return false;
}

void tree_set_backend(struct tree *tree, struct backend *backend, enum capture_state obstacle)
{
	tree->context.bindings = (struct plan_bindings){ backend, obstacle };
}

/* The youngest first, since plans come for new programs. */
void tree_take_plan(struct tree *tree, const struct resolver_process *sender, const struct plan_message *message)
{
	for (size_t i = tree->all.count; i-- > 0;) {
		struct followed *process = tree->all.items[i];
		if (process->owner.resolver == sender && process->owner.number == message->process) {
			followed_take_plan(process, message);
			return;
		}
	}
}

const struct bound_plan *tree_find_plan(struct tree *tree, pid_t pid)
{
	struct followed *process = find(tree, pid);
	if (!process)
		return NULL;
	followed_bind_plan(process);
	return process->binding.bound.stack_start ? &process->binding.bound : NULL;
}

enum capture_state tree_judge_capture(struct tree *tree, const struct sample *sample)
{
	if (tree->context.bindings.last_id == 0)
		return CAPTURE_NO_PLAN;
	struct followed *process = find(tree, sample->pid);
	followed_bind_plan(process);
	return plan_binding_judge(&process->binding, &tree->context.bindings, &sample->capture);
}

void tree_call_for_plans(struct tree *tree)
{
	vec_foreach(process, &tree->all)
		if ((*process)->has_mapped_python && tree->context.with_memory)
			resolver_process_call_roll((*process)->owner.resolver);
}

bool tree_awaits_plans(const struct tree *tree)
{
	vec_foreach(process, &tree->all)
		if ((*process)->has_mapped_python && (*process)->owner.resolver->is_roll_called)
			return true;
	return false;
}

int tree_wake_fd(const struct tree *tree)
{
	return tree->epoll_fd;
}

void tree_note_exits(struct tree *tree)
{
	struct epoll_event events[64];
	int count;
	do {
		count = epoll_wait(tree->epoll_fd, events, ARRAY_SIZE(events), 0);
		for (int i = 0; i < count; i++)
			mark_gone(tree, events[i].data.ptr);
	} while (count == (int)ARRAY_SIZE(events) && tree->wide);
}

static bool is_born_in_trial(const struct tree *tree, pid_t pid)
{
	struct proc_stat stat;
	_cleanup_close_ int dir_fd = proc_open(pid);
	if (dir_fd < 0 || proc_read_stat(dir_fd, "stat", &stat) < 0)
		return false;
	return clock_to_monotonic(CLOCK_BOOTTIME, stat.started_ns) >= tree->created_ns;
}

/* Finds the children and the threads whose fork records were lost, and the threads whose exit records were. */
static void recover_tasks(struct tree *tree)
{
	tree->recovered_ns = now_ns();
	threads_check_all(tree->threads);
	for (size_t i = 0; i < tree->all.count && tree->follows_children; i++) {
		const struct followed *process = tree->all.items[i];
		if (process->gone_ns || !followed_is_visible(process, tree->recovered_ns))
			continue;
		_cleanup_vec_ int_vec tids = { 0 }, children = { 0 };
		task_list_threads(process->owner.pid, &tids);
		vec_foreach(tid, &tids)
			if (*tid != process->owner.pid || !process->has_leader_exited)
				threads_add_existing(tree->threads, process->owner, *tid);
		task_list_children(process->owner.pid, &children);
		vec_foreach(child, &children)
			if (!find(tree, *child) && is_born_in_trial(tree, *child))
				adopt(tree, *child);
	}
}

static void reread_stale(struct tree *tree)
{
	if (!tree->context.has_stale || now_ns() < tree->next_reread_ns)
		return;
	uint64_t start_cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	tree->context.has_stale = false;
	vec_foreach(process, &tree->all)
		if ((*process)->stale_from_ns != NEVER && !(*process)->gone_ns)
			followed_reread(*process);
	if (tree->recovered_ns < tree->lost_until_ns)
		recover_tasks(tree);
	tree->next_reread_ns = now_ns() + REST_PER_REREAD * (clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_cpu_ns);
}

static bool was_gone(const struct followed *process, uint64_t time_ns)
{
	return process->gone_ns != 0 && process->gone_ns <= time_ns;
}

bool tree_was_gone(const struct tree *tree, pid_t pid, uint64_t time_ns)
{
	const struct followed *process = find(tree, pid);
	return process && was_gone(process, time_ns);
}

static void end_gone(struct tree *tree, uint64_t drained_ns)
{
	size_t kept = 0;
	vec_foreach(entry, &tree->all) {
		struct followed *process = *entry;
		if (!was_gone(process, drained_ns)) {
			tree->all.items[kept++] = process;
			continue;
		}
		if (find(tree, process->owner.pid) == process)
			map_put(&tree->by_pid, (uint64_t)process->owner.pid, 0, 0);
		tree->has_counted_denied |= followed_was_counted_denied(process);
		if (tree->wide)
			system_wide_note_end(tree->wide, process);
		followed_end(process);
		tree->gone_count--;
	}
	tree->all.count = kept;
}

static void forget_idle(struct tree *tree, uint64_t drained_ns)
{
	vec_foreach(entry, &tree->all) {
		struct followed *process = *entry;
		if (process->gone_ns || system_wide_review(tree->wide, process, tree_live_count(tree)))
			continue;
		threads_exit_all(tree->threads, process->owner.pid);
		mark_gone(tree, process);
		process->gone_ns = drained_ns;
		process->is_forgotten = true;
	}
}

/* A child that drops its privileges may have been inspected just before. */
static void check_uids(struct tree *tree, uint64_t drained_ns)
{
	if (drained_ns < tree->uids_checked_ns + UID_CHECK_INTERVAL_NS)
		return;
	tree->uids_checked_ns = drained_ns;
	vec_foreach(process, &tree->all)
		if (!(*process)->gone_ns && (*process)->record.can_change_uid &&
		    inspection_has_other_uid(&(*process)->inspection))
			followed_mark_stale(*process, drained_ns);
}

void tree_update(struct tree *tree, uint64_t drained_ns)
{
	if (tree->wide && system_wide_sweep(tree->wide, drained_ns))
		forget_idle(tree, drained_ns);
	if (!tree->wide)
		check_uids(tree, drained_ns);
	reread_stale(tree);
	if (tree->gone_count > 0)
		end_gone(tree, drained_ns);
}

void tree_copy_command_lines(struct tree *tree)
{
	if (tree->context.spec->from_exec && !tree->has_execed)
		return;
	/* The youngest first, since they are the likeliest to end soon. */
	size_t bytes = 0;
	for (size_t i = tree->all.count; i-- > 0 && bytes < COMMAND_LINE_BYTES_PER_DRAIN;)
		bytes += command_line_copy(tree->all.items[i]);
}

bool tree_expects_jobs(const struct tree *tree)
{
	const struct trial_spec *spec = tree->context.spec;
	bool is_tree = spec->from_exec || spec->include_children || tree->context.last_job_id > spec->pid_count;
	return is_tree && spec->with_command_lines && !tree->wide;
}

uint64_t tree_job_changes(const struct tree *tree)
{
	return tree->job_changes;
}

const char *tree_shortfall(const struct tree *tree)
{
	return tree->context.shortfall.message[0] ? tree->context.shortfall.message : NULL;
}

bool tree_has_counted_denied(const struct tree *tree)
{
	vec_foreach(process, &tree->all)
		if (followed_was_counted_denied(*process))
			return true;
	return tree->has_counted_denied;
}

bool tree_has_lost_sideband(const struct tree *tree)
{
	return tree->lost_until_ns > 0;
}

bool tree_has_ended(const struct tree *tree)
{
	return tree->wide ? tree->wide->has_lost_cgroup : tree->all.count == 0;
}

size_t tree_count(const struct tree *tree)
{
	return tree->all.count;
}

size_t tree_live_count(const struct tree *tree)
{
	return tree->all.count - tree->gone_count;
}
