#include "daemon/sampler/collectors/thread_probe.h"

#include <bpf/bpf.h>
#include <fcntl.h>
#include <sys/socket.h>

#include "common/map.h"
#include "common/os/io.h"
#include "daemon/sampler/events/bpf_support.h"
#include "daemon/sampler/events/cpu/registers.h"
#include "daemon/sampler/targets/proxy_client.h"
#include "daemon/sampler/targets/task.h"

#include "bpf/tasks.skel.h"

/* Bits of task_struct.__state, from the kernel's include/linux/sched.h. */
enum {
	TASK_UNINTERRUPTIBLE = 0x2,
	TASK_STOPPED_OR_TRACED = 0xc,
	TASK_WAKING = 0x200,
	TASK_NO_LOAD = 0x400
};

struct thread_probe {
	int program_fd; /* negative without BPF */
};

/* Loading the iterator takes tens of milliseconds. So the first sampler to load it leaves it in the service's
 * descriptor store, and later ones peek at it there. */
static int load_program(void)
{
	char byte = 0;
	_cleanup_vec_ int_vec stored = { 0 };
	if (io_receive_fds(SAMPLER_FD_DESCRIPTOR_STORE_OUT, &byte, 1, &stored, MSG_PEEK | MSG_DONTWAIT) > 0 &&
	    stored.count == 1)
		return stored.items[0];

	struct kernel_layout layout;
	bpf_support_silence();
	if (bpf_support_layout(true, &layout) < 0)
		return -EOPNOTSUPP;
	struct tasks_bpf *program = tasks_bpf__open();
	if (!program)
		return -EOPNOTSUPP;
	program->rodata->layout = layout;
	int fd = -EOPNOTSUPP;
	if (tasks_bpf__load(program) >= 0)
		fd = fcntl(bpf_program__fd(program->progs.hotasm_tasks), F_DUPFD_CLOEXEC, 0);
	tasks_bpf__destroy(program);
	if (fd >= 0)
		io_send_fds(SAMPLER_FD_DESCRIPTOR_STORE_IN, &byte, 1, &fd, 1, MSG_DONTWAIT);
	return fd;
}

struct thread_probe *thread_probe_new(bool may_use_bpf)
{
	struct thread_probe probe = { .program_fd = -1 };
	if (may_use_bpf && geteuid() == 0)
		probe.program_fd = load_program();
	return xcopy(&probe, sizeof(probe));
}

void thread_probe_free(struct thread_probe *probe)
{
	if (probe)
		closep(&probe->program_fd);
	free(probe);
}

static enum thread_state state_of(const struct bpf_task *task)
{
	if (task->is_on_cpu || task->state == 0 || task->state & TASK_WAKING)
		return STATE_RUNNING;
	if (task->state & TASK_STOPPED_OR_TRACED)
		return STATE_STOPPED;
	return task->state & TASK_UNINTERRUPTIBLE && !(task->state & TASK_NO_LOAD) ? STATE_DISK : STATE_SLEEPING;
}

/* Returns a link that lists at least the threads of pid. A kernel before 6.1 cannot limit an iterator to one process:
 * it refuses the longer link info with E2BIG, and is then asked for every task. */
static int link_iterator(int program_fd, pid_t pid)
{
	/* The "task" member of union bpf_iter_link_info, which the headers of those kernels lack. */
	_Alignas(union bpf_iter_link_info) struct {
		uint32_t tid, pid, pid_fd;
	} task = { .pid = (uint32_t)pid };
	LIBBPF_OPTS(bpf_link_create_opts, options, .iter_info = (void *)&task, .iter_info_len = sizeof(task));
	int fd = bpf_link_create(program_fd, 0, BPF_TRACE_ITER, &options);
	return fd >= 0 ? fd : bpf_link_create(program_fd, 0, BPF_TRACE_ITER, NULL);
}

static void list_with_bpf(int program_fd, pid_t pid, thread_view_vec *ret)
{
	_cleanup_close_ int link_fd = link_iterator(program_fd, pid);
	_cleanup_close_ int fd = link_fd < 0 ? -1 : bpf_iter_create(link_fd);
	_cleanup_vec_ byte_vec bytes = { 0 };
	if (fd < 0 || io_read_all(fd, MAX_PROC_FILE_BYTES, &bytes) < 0)
		return;
	struct cursor input = cursor_of(bytes.items, bytes.count);
	for (struct bpf_task task; cursor_read(&input, &task) == 0;) {
		if ((pid_t)task.pid != pid)
			continue;
		struct thread_view *view = vec_add(ret, { (pid_t)task.tid, task.switches + 1, true, task.is_on_cpu,
							  state_of(&task), registers_from_kernel(&task.registers),
							  task.cpu_ns, task.thread_pointer, task.stack_start });
		copy_text(view->name, sizeof(view->name), task.name);
	}
}

/* schedstat holds a thread's time on a CPU and its number of time slices, so a hash of the line changes whenever the
 * thread has run. */
static uint64_t read_switch_count(pid_t pid, pid_t tid)
{
	char path[64], text[96];
	snprintf(path, sizeof(path), "/proc/%d/task/%d/schedstat", pid, tid);
	int length = io_read_text(AT_FDCWD, path, text, sizeof(text));
	return length > 0 ? hash_bytes(text, (size_t)length) : 0;
}

static int compare_views(const void *a, const void *b)
{
	return COMPARE(((const struct thread_view *)a)->tid, ((const struct thread_view *)b)->tid);
}

void thread_probe_list(struct thread_probe *probe, pid_t pid, thread_view_vec *ret)
{
	_cleanup_vec_ int_vec tids = { 0 };
	if (probe->program_fd >= 0)
		list_with_bpf(probe->program_fd, pid, ret);
	else
		task_list_threads(pid, &tids);
	vec_foreach(tid, &tids)
		vec_add(ret, { .tid = *tid, .switch_count = read_switch_count(pid, *tid) });
	vec_sort(ret, compare_views);
}

/* `letter` is the state in /proc/PID/stat. */
static enum thread_state state_of_letter(char letter)
{
	switch (letter) {
	case 'R':
		return STATE_RUNNING;
	case 'D':
		return STATE_DISK;
	case 'T':
	case 't':
		return STATE_STOPPED;
	default:
		return STATE_SLEEPING;
	}
}

void thread_probe_add_details(pid_t pid, struct thread_view *view)
{
	char path[64], text[256] = "";
	struct proc_stat stat;
	snprintf(path, sizeof(path), "/proc/%d/task/%d/stat", pid, view->tid);
	if (view->has_details)
		return;
	if (proc_read_stat(AT_FDCWD, path, &stat) < 0 || strchr("ZX", stat.state))
		return;
	view->has_details = true;
	view->state = state_of_letter(stat.state);
	if (view->state != STATE_RUNNING)
		proxy_client_read_syscall(pid, view->tid, text, sizeof(text));
	view->is_on_cpu = view->state == STATE_RUNNING || starts_with(text, "running");

	uint64_t *values = view->registers.values;
	if (!view->is_on_cpu &&
	    proc_parse_syscall(cursor_of_text(text), &values[REGISTER_SP], &values[REGISTER_PC]) == 0)
		view->registers.known = REGISTER_BIT(REGISTER_SP) | REGISTER_BIT(REGISTER_PC);
}

/* `now` is a later list of the same process's threads. */
static bool has_run_since(const struct thread_view *view, const thread_view_vec *now)
{
	size_t index = vec_partition_point(now, it->tid < view->tid);
	if (index == now->count || now->items[index].tid != view->tid)
		return true;
	return now->items[index].is_on_cpu || now->items[index].switch_count != view->switch_count;
}

void thread_probe_confirm(struct thread_probe *probe, pid_t pid, thread_view_vec *views)
{
	if (probe->program_fd < 0) {
		vec_foreach(view, views)
			view->is_on_cpu |= read_switch_count(pid, view->tid) != view->switch_count;
		return;
	}
	_cleanup_vec_ thread_view_vec now = { 0 };
	thread_probe_list(probe, pid, &now);
	vec_foreach(view, views)
		view->is_on_cpu |= has_run_since(view, &now);
}
