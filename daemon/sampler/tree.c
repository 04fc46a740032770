#include "daemon/sampler/tree.h"

#include <fcntl.h>
#include <sys/epoll.h>

#include "common/clock.h"
#include "common/io.h"
#include "common/map.h"
#include "common/pidfd.h"
#include "daemon/sampler/mappings.h"

/* Without records: how often the maps of one process may be read again. */
#define REREAD_INTERVAL_NS (20 * NS_PER_MS)

struct process {
	struct thread_owner owner;
	struct process_record record;
	int pidfd;
	struct task_handles handles;
	uint64_t gone_ns;        /* 0 while it lives */
	bool is_known;           /* to the resolver */
	bool needs_reread;       /* a record about it was lost */
	uint64_t reread_ns;      /* when its maps were last read; records from before then are stale */
	uint64_t doubt_until_ns; /* samples before this may be of other mappings than those that the resolver has */
	known_range_vec ranges;
};

struct tree {
	const struct trial_order *order;
	struct access *access;
	struct outbox *outbox;
	struct threads *threads;
	bool has_records, with_memory;
	int epoll_fd;
	struct map by_pid;
	VEC(struct process *) all;
	bool has_execed; /* until then, a launched command is still the client */
	size_t gone_count;
	uint32_t numbers_used;
};

bool tree_may_read_memory(const struct trial_order *order)
{
	if (order->limits.read_memory == READ_MEMORY_AUTO)
		return io_read_number(AT_FDCWD, "/proc/sys/kernel/yama/ptrace_scope", 0) < 2;
	return order->limits.read_memory == READ_MEMORY_ON;
}

struct tree *tree_new(const struct trial_order *order, struct access *access, struct outbox *outbox,
		      struct threads *threads, bool has_records)
{
	struct tree tree = { order,
			     access,
			     outbox,
			     threads,
			     has_records,
			     tree_may_read_memory(order),
			     .epoll_fd = epoll_create1(EPOLL_CLOEXEC) };
	return xcopy(&tree, sizeof(tree));
}

static void process_free(struct process *process)
{
	closep(&process->pidfd);
	task_close(&process->handles);
	vec_free(&process->ranges);
	free(process);
}

void tree_free(struct tree *tree)
{
	if (!tree)
		return;
	vec_foreach(process, &tree->all)
		process_free(*process);
	vec_free(&tree->all);
	map_clear(&tree->by_pid);
	closep(&tree->epoll_fd);
	free(tree);
}

static struct process *find(const struct tree *tree, pid_t pid)
{
	return map_get_pointer(&tree->by_pid, (uint64_t)pid, 0);
}

static void mark_gone(struct tree *tree, struct process *process)
{
	closep(&process->pidfd);
	tree->gone_count += process->gone_ns == 0;
	process->gone_ns = now_ns();
}

static struct process *add_process(struct tree *tree, pid_t pid, int pidfd)
{
	struct process *process = xcalloc(1, sizeof(*process));
	process->owner = (struct thread_owner){ pid, ++tree->numbers_used, tree->order->caller_pid_level > 0 };
	process->record.process = process->owner.number;
	process->record.pid = tree->order->caller_pid_level == 0 ? (uint32_t)pid : 0;
	process->handles = TASK_HANDLES_CLOSED;
	process->pidfd = pidfd;
	vec_add(&tree->all, process);
	map_put_pointer(&tree->by_pid, (uint64_t)pid, 0, process);

	struct epoll_event event = { .events = EPOLLIN, .data.ptr = process };
	if (pidfd < 0 || epoll_ctl(tree->epoll_fd, EPOLL_CTL_ADD, pidfd, &event) < 0)
		mark_gone(tree, process);
	return process;
}

/* Opens first and checks afterwards, through the same directory, so that an exec in between cannot help. */
static void reopen(struct tree *tree, struct process *process)
{
	task_close(&process->handles);
	if (process->gone_ns || task_open_directory(process->owner.pid, &process->handles) < 0)
		return;
	task_open_entries(&process->handles, tree->with_memory);
	if (access_check(tree->access, process->handles.dir_fd) < 0)
		task_close(&process->handles);
}

static void read_identity(const struct tree *tree, struct process *process, bool is_found)
{
	struct process_record *record = &process->record;
	struct proc_status status;
	struct proc_stat stat;
	int dir_fd = process->handles.dir_fd;
	if (dir_fd < 0 || proc_read_status(dir_fd, &status, NULL) < 0)
		return;
	unsigned level = tree->order->caller_pid_level;
	record->pid = level < status.level_count ? (uint32_t)status.tgids[level] : 0;
	record->inner_pid = (uint32_t)status.tgids[status.level_count - 1];
	record->uid = status.uid;
	record->clock_offset_ns = task_clock_offset_ns(dir_fd);
	process->owner.is_nested = status.level_count > 1;

	char path[32];
	snprintf(path, sizeof(path), "task/%d/stat", process->owner.pid);
	if (is_found && proc_read_stat(dir_fd, path, &stat) == 0) {
		record->time_ns = clock_to_monotonic(CLOCK_BOOTTIME, stat.started_ns);
		copy_text(record->name, sizeof(record->name), stat.name);
	}
}

/* Tells the resolver of a change, and gives it the descriptors that it has not got yet. */
static void announce(struct tree *tree, struct process *process, int change)
{
	int fds[PROCESS_FD_COUNT];
	size_t fd_count = 0;
	process->record.change = change;
	process->record.fd_mask = 0;
	for (unsigned i = 0; i < PROCESS_FD_COUNT && outbox_has_room_for_fds(tree->outbox); i++) {
		if (process->handles.fds[i] >= 0) {
			fds[fd_count++] = take_fd(&process->handles.fds[i]);
			process->record.fd_mask |= 1U << i;
		}
	}
	if (outbox_add(tree->outbox, RECORD_PROCESS, &process->record, sizeof(process->record), cursor_of(NULL, 0), fds,
		       fd_count) < 0)
		process->needs_reread = true;
	else
		process->is_known = true;
}

static void read_mappings(struct tree *tree, struct process *process, int change)
{
	process->needs_reread = false;
	process->reread_ns = now_ns();
	announce(tree, process, change);
	if (process->is_known &&
	    mappings_send_all(tree->outbox, &process->handles, process->owner.number, &process->ranges) == -ENOBUFS)
		process->needs_reread = true;
}

struct thread_owner tree_add(struct tree *tree, pid_t pid, int pidfd, struct task_handles *handles)
{
	struct process *process = add_process(tree, pid, pidfd);
	process->handles = *handles;
	*handles = TASK_HANDLES_CLOSED;
	read_identity(tree, process, true);
	read_mappings(tree, process, PROCESS_FOUND);
	return process->owner;
}

/* A process that no record announced. It has inherited the events, so it belongs to the trial. */
static struct process *find_or_adopt(struct tree *tree, pid_t pid)
{
	struct process *process = find(tree, pid);
	if (process)
		return process;
	process = add_process(tree, pid, pidfd_of(pid));
	reopen(tree, process);
	read_identity(tree, process, true);
	read_mappings(tree, process, PROCESS_FOUND);
	process->doubt_until_ns = process->reread_ns;
	return process;
}

static bool has_execed(const struct process *process)
{
	char byte;
	return process->handles.maps_fd < 0 || pread(process->handles.maps_fd, &byte, 1, 0) <= 0;
}

/* Reads the maps of a process again. Returns false if it is gone, which leaves the resolver with the old ones. */
static bool reread(struct tree *tree, struct process *process)
{
	bool is_new_program = has_execed(process);
	/* Always anew: what was opened on a child of vfork shows its parent's memory for good. */
	reopen(tree, process);
	process->reread_ns = now_ns();
	if (process->handles.dir_fd < 0)
		return false;
	read_identity(tree, process, is_new_program);
	read_mappings(tree, process,
		      !process->is_known ? PROCESS_FOUND
		      : is_new_program   ? PROCESS_EXECED
					 : PROCESS_VOIDED);
	return true;
}

static bool follows_children(const struct tree *tree)
{
	return tree->order->tid_count == 0;
}

void tree_fork(struct tree *tree, pid_t pid, pid_t tid, pid_t parent_pid, pid_t parent_tid, uint64_t time_ns)
{
	if (!follows_children(tree))
		return;
	struct process *process = find(tree, pid);
	bool is_new_process = pid == tid && (!process || process->gone_ns);
	if (is_new_process) {
		const struct process *parent = find_or_adopt(tree, parent_pid);
		process = add_process(tree, pid, pidfd_of(pid));
		process->record.parent = parent->owner.number;
		process->record.uid = parent->record.uid;
		process->record.time_ns = time_ns;
		process->owner.is_nested = parent->owner.is_nested;
		process->needs_reread = parent->needs_reread || time_ns < parent->doubt_until_ns;
		memcpy(process->record.name, parent->record.name, sizeof(process->record.name));
		reopen(tree, process);
		read_identity(tree, process, false);
		announce(tree, process, PROCESS_FORKED);
	}
	if (process && process->is_known)
		threads_add_born(tree->threads, process->owner, tid, parent_tid);
}

void tree_name(struct tree *tree, pid_t pid, pid_t tid, const char *name, bool is_exec, uint64_t time_ns)
{
	struct process *process = follows_children(tree) ? find_or_adopt(tree, pid) : find(tree, pid);
	if (!process)
		return;
	threads_rename(tree->threads, tid, name);
	if (pid != tid)
		return;
	copy_text(process->record.name, sizeof(process->record.name), name);
	if (!is_exec) {
		announce(tree, process, PROCESS_RENAMED);
		return;
	}
	tree->has_execed = true;
	/* All that a process maps after an exec is recorded, so earlier doubts end here. */
	process->record.time_ns = time_ns;
	process->needs_reread = false;
	process->doubt_until_ns = 0;
	reopen(tree, process);
	read_identity(tree, process, false);
	announce(tree, process, PROCESS_EXECED);
}

void tree_map(struct tree *tree, pid_t pid, struct mapping_record *record, const char *path)
{
	struct process *process = follows_children(tree) ? find_or_adopt(tree, pid) : find(tree, pid);
	if (!process || !process->is_known || record->end > INT64_MAX || record->time_ns < process->doubt_until_ns)
		return;
	record->process = process->owner.number;
	if (mappings_send(tree->outbox, &process->handles, record, path) < 0)
		process->needs_reread = true;
}

void tree_lose_records(struct tree *tree)
{
	vec_foreach(process, &tree->all)
		(*process)->needs_reread = true;
}

/* With no records to go by, makes sure that the resolver's mapping at an address is the one that was sampled. */
static bool verify_mapping(struct tree *tree, struct process *process, uint64_t address, uint64_t time_ns)
{
	struct known_range *range = mappings_find(&process->ranges, address);
	if (range && (time_ns <= range->checked_ns || process->gone_ns))
		return true;
	if (range && !mappings_is_replaced(&process->handles, range) && (range->inode || !has_execed(process))) {
		range->checked_ns = now_ns();
		return true;
	}
	if (!range && (time_ns < process->reread_ns || now_ns() - process->reread_ns < REREAD_INTERVAL_NS))
		return false;

	struct known_range old = range ? *range : (struct known_range){ 0 };
	if (!reread(tree, process))
		return range != NULL;
	range = mappings_find(&process->ranges, address);
	if (old.end && (!range || range->inode != old.inode))
		process->doubt_until_ns = process->reread_ns;
	return true;
}

bool tree_place_sample(struct tree *tree, pid_t pid, uint64_t address, uint64_t time_ns, struct thread_owner *ret)
{
	bool is_new = !find(tree, pid);
	struct process *process = find_or_adopt(tree, pid);
	if (is_new && !tree->has_records)
		process->doubt_until_ns = 0;
	if (process->needs_reread && outbox_has_room_for_records(tree->outbox) && time_ns > process->reread_ns &&
	    reread(tree, process))
		process->doubt_until_ns = process->reread_ns;

	bool is_verified = tree->has_records || address == 0 || verify_mapping(tree, process, address, time_ns);
	*ret = process->is_known ? process->owner : (struct thread_owner){ 0 };
	return is_verified && !process->needs_reread && time_ns >= process->doubt_until_ns;
}

void tree_list_readable(const struct tree *tree, int_vec *pids)
{
	vec_foreach(process, &tree->all)
		if (!(*process)->gone_ns && (*process)->handles.dir_fd >= 0 &&
		    (tree->has_execed || !tree->order->from_exec))
			vec_add(pids, (*process)->owner.pid);
}

size_t tree_read_memory(const struct tree *tree, pid_t pid, uint64_t address, void *buffer, size_t size)
{
	const struct process *process = find(tree, pid);
	return process && tree->with_memory ? task_read_memory(&process->handles, address, buffer, size) : 0;
}

bool tree_is_allowed(struct tree *tree, pid_t pid, pid_t tid)
{
	struct process *process = find(tree, pid);
	if (process && process->handles.dir_fd >= 0 && access_check(tree->access, process->handles.dir_fd) == 0)
		return task_has_thread(process->handles.dir_fd, tid);
	/* The thread that it was opened through may merely have ended. */
	if (process)
		reopen(tree, process);
	return false;
}

int tree_wake_fd(const struct tree *tree)
{
	return tree->epoll_fd;
}

void tree_note_exits(struct tree *tree)
{
	struct epoll_event events[64];
	int count = epoll_wait(tree->epoll_fd, events, ARRAY_SIZE(events), 0);
	for (int i = 0; i < count; i++)
		mark_gone(tree, events[i].data.ptr);
}

void tree_sweep(struct tree *tree, uint64_t drained_ns)
{
	if (tree->gone_count == 0)
		return;
	size_t kept = 0;
	vec_foreach(entry, &tree->all) {
		struct process *process = *entry;
		if (process->gone_ns == 0 || process->gone_ns > drained_ns) {
			tree->all.items[kept++] = process;
			continue;
		}
		if (process->is_known)
			announce(tree, process, PROCESS_ENDED);
		if (find(tree, process->owner.pid) == process)
			map_put(&tree->by_pid, (uint64_t)process->owner.pid, 0, 0);
		process_free(process);
		tree->gone_count--;
	}
	tree->all.count = kept;
}

size_t tree_count(const struct tree *tree)
{
	return tree->all.count;
}

size_t tree_live_count(const struct tree *tree)
{
	return tree->all.count - tree->gone_count;
}
