#include "daemon/sampler/targets/followed.h"

#include <fcntl.h>
#include <linux/capability.h>

#include "common/os/clock.h"
#include "daemon/sampler/targets/mappings.h"

/* The state of a command line that has not been copied. "read-memory = auto" does not forbid one: that setting follows
 * Yama, and Yama hides no command line. */
static enum command_line_state missing_command_line(const struct trial_spec *spec)
{
	if (!spec->with_command_lines)
		return COMMAND_LINE_OMITTED;
	return spec->limits.read_memory == READ_MEMORY_OFF ? COMMAND_LINE_FORBIDDEN : COMMAND_LINE_UNKNOWN;
}

/* The resolver learns of this with the process's next record. */
static void reset_command_line(struct followed *process)
{
	process->record.job.command_line = missing_command_line(process->context->spec);
	process->command_line_ns = 0;
	process->is_command_line_lost = false;
}

struct followed *followed_new(struct followed_context *context, pid_t pid, int pidfd, uint64_t time_ns)
{
	bool is_nested = context->spec->caller_pid_level > 0;
	struct followed process = {
		.context = context,
		.owner = { .pid = pid, .is_nested = is_nested },
		.record.pid = is_nested ? 0 : (uint32_t)pid,
		.record.job = { .id = ++context->last_job_id,
				.command_line = missing_command_line(context->spec),
				.start_ns = time_ns },
		.inspection = INSPECTION_EMPTY,
		.pidfd = pidfd,
		.added_ns = time_ns,
		.stale_from_ns = NEVER,
		.denied_from_ns = NEVER,
		.first_refusal_ns = NEVER,
		.events_removed_ns = NEVER,
	};
	return xcopy(&process, sizeof(process));
}

void followed_mark_stale(struct followed *process, uint64_t time_ns)
{
	process->stale_from_ns = MIN(process->stale_from_ns, time_ns);
	process->context->has_stale = true;
}

bool followed_is_visible(const struct followed *process, uint64_t time_ns)
{
	return time_ns < process->stale_from_ns && time_ns < process->denied_from_ns;
}

bool followed_is_trusted(const struct followed *process, uint64_t time_ns)
{
	return followed_is_visible(process, time_ns) && time_ns >= process->trusted_from_ns;
}

bool followed_was_counted_denied(const struct followed *process)
{
	return process->first_refusal_ns < process->events_removed_ns;
}

/* Sends a process record to the resolver, with those descriptors of the latest inspection that have not been sent yet.
 * A misplaced process sends none, since they are not for that resolver to have. */
static int announce_with(struct followed *process, int change, struct cursor arguments)
{
	struct resolver_process *resolver = process->owner.resolver;
	int *held = process->inspection.handles.fds, fds[PROCESS_FD_COUNT];
	size_t fd_count = 0;
	process->record.change = change;
	process->record.process = process->owner.number ? process->owner.number : resolver->last_process_number + 1;
	process->record.job.revision++;
	if (change == PROCESS_FOUND || change == PROCESS_FORKED || change == PROCESS_EXECED)
		process->program_revision = process->record.job.revision;
	if (change == PROCESS_FOUND || change == PROCESS_EXECED || change == PROCESS_ENDED)
		plan_binding_clear(&process->binding, &process->context->bindings, process->owner.pid);
	process->record.argument_bytes = arguments.left;
	process->record.fd_mask = 0;
	for (unsigned i = 0; i < PROCESS_FD_COUNT && !process->is_misplaced; i++) {
		if (held[i] >= 0) {
			fds[fd_count++] = take_fd(&held[i]);
			process->record.fd_mask |= 1U << i;
		}
	}
	struct process_record record = process->record;
	record.job.start_ns = resolvers_without_pauses(process->context->resolvers, record.job.start_ns);
	record.job.end_ns = resolvers_without_pauses(process->context->resolvers, record.job.end_ns);
	int r = send_queue_add(resolver->queue, RECORD_PROCESS, &record, sizeof(record), arguments, fds, fd_count);
	if (r < 0)
		followed_mark_stale(process, 0);
	else if (process->owner.number == 0)
		process->owner.number = ++resolver->last_process_number;
	return r;
}

static int announce(struct followed *process, int change)
{
	return announce_with(process, change, cursor_of(NULL, 0));
}

void followed_send_command_line(struct followed *process, enum command_line_state state, struct cursor arguments)
{
	process->record.job.command_line = state;
	if (process->owner.number && announce_with(process, PROCESS_DESCRIBED, arguments) < 0)
		reset_command_line(process);
}

void followed_forget_command_line(struct followed *process)
{
	if (process->command_line_ns == 0)
		return;
	reset_command_line(process);
	followed_send_command_line(process, process->record.job.command_line, cursor_of(NULL, 0));
}

static void deny_command_line(struct followed *process)
{
	reset_command_line(process);
	if (process->record.job.command_line == COMMAND_LINE_UNKNOWN)
		followed_send_command_line(process, COMMAND_LINE_DENIED, cursor_of(NULL, 0));
}

/* Ends the process at its resolver, if it has one, and makes it a new process of another. */
static void move_to(struct followed *process, struct resolver_process *resolver)
{
	struct resolver_process *old = process->owner.resolver;
	if (resolver == old)
		return;
	if (process->owner.number) {
		process->is_misplaced = true;
		announce(process, PROCESS_ENDED);
	}
	if (old)
		old->references--;
	if (resolver)
		resolver->references++;
	process->owner.resolver = resolver;
	process->owner.number = process->record.parent = 0;
	process->has_cgroup = false;
	reset_command_line(process);
}

void followed_free(struct followed *process)
{
	closep(&process->pidfd);
	inspection_clear(&process->inspection);
	free(process);
}

void followed_end(struct followed *process)
{
	/* The last exit record has the exact time, whereas gone_ns is when the sampler noticed. */
	bool has_exit_record = process->exited_ns && process->has_leader_exited;
	if (!process->is_forgotten)
		process->record.job.end_ns = has_exit_record ? process->exited_ns : process->gone_ns;
	move_to(process, NULL);
	followed_free(process);
}

static void note_identity(struct followed *process)
{
	const struct proc_status *status = &process->inspection.status;
	struct process_record *record = &process->record;
	unsigned level = process->context->spec->caller_pid_level;
	record->pid = level < status->level_count ? (uint32_t)status->tgids[level] : 0;
	record->inner_pid = (uint32_t)status->tgids[status->level_count - 1];
	record->uid = status->uid;
	record->can_change_uid = status->uid == 0 || status->capabilities & 1ULL << CAP_SETUID;
	record->is_kernel_thread = record->is_presumed = false;
	record->clock_offset_ns = task_clock_offset_ns(process->inspection.handles.dir_fd);
	process->owner.is_nested = status->level_count > 1;
}

/* A system-wide trial also samples the programs that run with a user's uid and more rights, such as a setgid one. They
 * must not share a resolver with the programs that the user makes. */
static uint64_t privileges_of(const struct followed *process)
{
	const struct proc_status *status = &process->inspection.status;
	if (!process->context->spec->is_system_wide || status->uid == 0)
		return 0;
	return (uint64_t)status->gid << 1 | (status->capabilities != 0);
}

static struct process_identity identity_of(const struct followed *process)
{
	const struct inspection *inspection = &process->inspection;
	return (struct process_identity){
		.uid = inspection->status.uid,
		.gid = inspection->status.gid,
		.groups = &inspection->groups,
		.root_fd = inspection->handles.fds[PROCESS_FD_ROOT],
		.root_device = inspection->root_device,
		.root_inode = inspection->root_inode,
		.privileges = privileges_of(process),
	};
}

/* Hands a process that has just passed its inspection to the resolver for its uid and root. */
static int place(struct followed *process)
{
	struct followed_context *context = process->context;
	struct resolver_process *resolver;
	struct process_identity identity = identity_of(process);
	int r = resolvers_find(context->resolvers, &identity, &resolver, &context->shortfall);
	if (r < 0) {
		followed_mark_stale(process, 0);
		inspection_clear(&process->inspection);
		return r;
	}
	move_to(process, resolver);
	process->is_misplaced = false;
	note_identity(process);
	return 0;
}

/* Inspects the process again. Returns 0, -ESRCH if it cannot be read, or -EACCES if the caller may not profile it. */
static int inspect(struct followed *process)
{
	struct followed_context *context = process->context;
	if (process->gone_ns) {
		inspection_clear(&process->inspection);
		return -ESRCH;
	}
	/* Descriptors are never reused: those that were opened on a child of vfork() keep showing its parent's memory,
	 * even after the child's exec. */
	int r = inspection_renew(&process->inspection, process->owner.pid, context->access, context->with_memory);
	if (r == -EMFILE)
		return fail(&context->shortfall, -ESRCH,
			    "its processes need more descriptors than the daemon may open");
	if (r != -EACCES && r != -ETIMEDOUT)
		return r;
	process->first_refusal_ns = MIN(process->first_refusal_ns, now_ns());
	return -EACCES;
}

/* The name is read even for the same program, since a lost sideband record may have been a rename. */
static void note_program(struct followed *process, bool is_new_program)
{
	struct proc_stat stat;
	char path[32];
	snprintf(path, sizeof(path), "task/%d/stat", process->owner.pid);
	if (proc_read_stat(process->inspection.handles.dir_fd, path, &stat) < 0)
		return;
	if (is_new_program)
		process->record.time_ns = clock_to_monotonic(CLOCK_BOOTTIME, stat.started_ns);
	copy_text(process->record.name, sizeof(process->record.name), stat.name);
}

static void send_with_mappings(struct followed *process, bool is_new_program)
{
	if (place(process) < 0)
		return;
	int change = is_new_program ? PROCESS_EXECED : PROCESS_INVALIDATED;
	note_program(process, is_new_program);
	if (is_new_program || process->command_line_ns == 0)
		reset_command_line(process);
	process->read_ns = process->inspection.time_ns;
	process->has_leader_exited = process->inspection.handles.tid != process->owner.pid;
	process->stale_from_ns = process->denied_from_ns = NEVER;

	int r = announce(process, process->owner.number ? change : PROCESS_FOUND);
	if (r == 0)
		r = mappings_send_all(process->owner.resolver->queue, &process->inspection.handles,
				      process->owner.number, &process->has_mapped_python);
	if (r == -ENOBUFS)
		followed_mark_stale(process, 0);
	process->trusted_from_ns = now_ns();
}

void followed_send_inspected(struct followed *process, struct inspection *inspection)
{
	process->inspection = *inspection;
	*inspection = INSPECTION_EMPTY;
	send_with_mappings(process, true);
}

int followed_send_unmapped(struct followed *process, struct inspection *inspection)
{
	process->inspection = *inspection;
	*inspection = INSPECTION_EMPTY;
	int r = place(process);
	return r < 0 ? r : announce(process, PROCESS_FOUND);
}

int followed_send_presumed(struct followed *process, struct inspection *ancestor)
{
	process->inspection = *ancestor;
	*ancestor = INSPECTION_EMPTY;
	int r = place(process);
	if (r < 0)
		return r;
	process->record.pid = (uint32_t)process->owner.pid;
	process->record.inner_pid = process->owner.is_nested ? 0 : process->record.pid;
	process->record.is_presumed = true;
	r = announce(process, PROCESS_FOUND);
	*ancestor = process->inspection;
	process->inspection = INSPECTION_EMPTY;
	return r;
}

void followed_send_unplaced(struct followed *process)
{
	move_to(process, resolvers_first(process->context->resolvers));
	announce(process, PROCESS_FOUND);
	if (!process->record.is_kernel_thread)
		followed_mark_stale(process, 0);
}

/* An open maps file belongs to one address space, and reads as empty once an exec has replaced that. */
bool followed_has_execed(const struct followed *process)
{
	char byte;
	int maps_fd = process->inspection.handles.maps_fd;
	return maps_fd < 0 || pread(maps_fd, &byte, 1, 0) <= 0;
}

void followed_bind_plan(struct followed *process)
{
	if (!plan_binding_is_incomplete(&process->binding) || process->gone_ns)
		return;
	const struct task_handles *handles = &process->inspection.handles;
	struct proc_stat stat;
	char path[32];
	snprintf(path, sizeof(path), "task/%d/stat", handles->tid);
	if (proc_read_stat(handles->dir_fd, path, &stat) < 0)
		return;
	/* This comes second, and so shows that the stack is that of the program which was inspected. */
	if (!followed_has_execed(process))
		plan_binding_complete(&process->binding, &process->context->bindings, process->owner.pid,
				      stat.stack_start);
}

void followed_take_plan(struct followed *process, const struct plan_message *message)
{
	struct followed_context *context = process->context;
	if (!context->with_memory || context->spec->stack_bytes == 0)
		return;
	if (process->is_misplaced || process->denied_from_ns != NEVER || message->revision < process->program_revision)
		return;
	if (plan_binding_set(&process->binding, &context->bindings, process->owner.pid, &message->plan) == 0)
		followed_bind_plan(process);
}

void followed_reread(struct followed *process)
{
	bool is_new_program = followed_has_execed(process);
	int r = inspect(process);
	if (r == 0) {
		send_with_mappings(process, is_new_program);
		return;
	}
	if (r == -EACCES) {
		process->denied_from_ns = MIN(process->denied_from_ns, process->stale_from_ns);
		process->stale_from_ns = NEVER;
		if (process->record.job.command_line == COMMAND_LINE_UNKNOWN)
			deny_command_line(process);
	} else if (!process->owner.resolver) {
		/* The process could not be read at all. Give it to the first resolver, so that its samples count,
		 * though without names. */
		move_to(process, resolvers_first(process->context->resolvers));
		announce(process, PROCESS_FOUND);
	}
}

/* Most children run another program at once. The record of that exec is then on its way, and brings an inspection of
 * its own. */
static bool is_still_a_copy(const struct followed *process)
{
	struct proc_stat stat;
	char path[32];
	snprintf(path, sizeof(path), "/proc/%d/stat", process->owner.pid);
	return !process->gone_ns && (proc_read_stat(AT_FDCWD, path, &stat) < 0 || !stat.has_execed);
}

void followed_forked(struct followed *process, const struct followed *parent, uint64_t time_ns)
{
	move_to(process, parent->owner.resolver);
	process->record.parent = parent->owner.number;
	process->record.job.parent_id = parent->record.job.id;
	process->record.uid = parent->record.uid;
	process->record.time_ns = time_ns;
	memcpy(process->record.name, parent->record.name, sizeof(process->record.name));
	process->owner.is_nested = parent->owner.is_nested;
	process->is_misplaced = parent->is_misplaced;
	if (!followed_is_trusted(parent, time_ns))
		followed_mark_stale(process, time_ns);

	/* The fork record is read up to one drain interval late, and the child may have changed its uid or root by now.
	 * Until this inspection it counts as a copy of its parent, so a denial or a move applies only from now on. */
	int r = is_still_a_copy(process) ? inspect(process) : -ESRCH;
	if (r == -EACCES) {
		process->denied_from_ns = now_ns();
		deny_command_line(process);
	}
	if (r == 0) {
		note_identity(process);
		struct process_identity identity = identity_of(process);
		process->is_misplaced = !resolvers_serves(process->owner.resolver, &identity);
	}
	if (r == 0 && process->is_misplaced)
		followed_mark_stale(process, process->inspection.time_ns);
	if (!process->is_misplaced && r != -EACCES)
		plan_binding_inherit(&process->binding, &parent->binding, &process->context->bindings,
				     process->owner.pid, r == 0);
	announce(process, PROCESS_FORKED);
}

void followed_execed(struct followed *process, const char *name, uint64_t time_ns)
{
	/* An exec from before the process was added is covered by its first read, or is that of an earlier process with
	 * this pid. A later one counts even if /proc has been read since, because a reread can miss it. */
	if (time_ns < process->added_ns)
		return;
	plan_binding_clear(&process->binding, &process->context->bindings, process->owner.pid);
	if (process->command_line_ns < time_ns)
		followed_forget_command_line(process);
	int r = inspect(process);
	if (r == -EACCES) {
		process->denied_from_ns = MIN(process->denied_from_ns, time_ns);
		deny_command_line(process);
		return;
	}
	/* A process that has ended cannot be checked. Its exec is accepted only if no sideband record was lost, since
	 * the records would have shown a gain of privilege. */
	if (r < 0 && (!followed_is_visible(process, time_ns) || process->record.is_kernel_thread))
		return;
	if (r == 0 && place(process) < 0)
		return;
	process->record.is_presumed = r < 0 && process->context->spec->is_system_wide;

	/* An exec starts from an empty address space, and sideband records report each new mapping. So the process is
	 * no longer stale. */
	process->stale_from_ns = process->denied_from_ns = NEVER;
	process->trusted_from_ns = process->read_ns = 0;
	process->record.time_ns = time_ns;
	if (process->command_line_ns == 0)
		reset_command_line(process);
	copy_text(process->record.name, sizeof(process->record.name), name);
	announce(process, PROCESS_EXECED);
}

void followed_renamed(struct followed *process, const char *name)
{
	copy_text(process->record.name, sizeof(process->record.name), name);
	announce(process, PROCESS_RENAMED);
}

void followed_mapped(struct followed *process, struct mapping_record *record, const char *path)
{
	if (record->time_ns < process->read_ns || record->end > INT64_MAX)
		return;
	record->process = process->owner.number;
	struct task_handles handles = process->is_misplaced ? TASK_HANDLES_CLOSED : process->inspection.handles;
	if (mappings_send(process->owner.resolver->queue, &handles, record, path) < 0)
		followed_mark_stale(process, record->time_ns);
}
