#include "client/commands/recording/pids.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "common/os/io.h"
#include "common/os/proc.h"
#include "common/quantity.h"

/* Whether a live process of the caller's has this name: as its comm, which the kernel cuts to 15 bytes, or as the
 * base name of its argv[0]. */
static bool has_name(pid_t pid, const char *name)
{
	struct proc_stat stat;
	struct stat owner;
	char command[512] = "";
	_cleanup_close_ int dir_fd = proc_open(pid);
	if (dir_fd < 0 || fstat(dir_fd, &owner) < 0 || owner.st_uid != geteuid())
		return false;
	if (proc_read_stat(dir_fd, "stat", &stat) < 0 || stat.state == 'Z')
		return false;
	io_read_text(dir_fd, "cmdline", command, sizeof(command));
	return streq(stat.name, name) || streq(base_name(command), name);
}

static int find_by_name(const char *name, uint32_t *ret, struct failure *failure)
{
	char listed[256] = "";
	size_t count = 0;
	_cleanup_(closedirp) DIR *processes = io_open_directory(AT_FDCWD, "/proc");
	for (pid_t pid; processes && (pid = io_next_number(processes)) > 0;) {
		if (pid == getpid() || !has_name(pid, name))
			continue;
		size_t length = strlen(listed);
		snprintf(listed + length, sizeof(listed) - length, "%s%d", count++ ? ", " : "", pid);
		*ret = (uint32_t)pid;
	}
	if (count == 0)
		return fail(failure, -ESRCH, "you have no process named \"%s\". Find its pid with \"ps -u %u\"", name,
			    geteuid());
	if (count > 1)
		return fail(failure, -EEXIST, "you have %zu processes named \"%s\": %s. Give one pid", count, name,
			    listed);
	return 0;
}

static int parse_ids(const word_vec *words, bool allows_names, u32_vec *ids, struct failure *failure)
{
	vec_foreach(word, words) {
		struct cursor list = cursor_of_text(*word), item;
		while (cursor_field(&list, ',', &item)) {
			_cleanup_free_ char *text = cursor_dup(item);
			uint64_t number = 0;
			uint32_t id = 0;
			int r = quantity_parse_count(text, &number);
			if (r == -EINVAL && allows_names && text[0] && text[0] != '-')
				r = find_by_name(text, &id, failure);
			else if (r < 0 || number == 0 || number > INT32_MAX)
				r = fail(failure, -EINVAL, "\"%s\" is not a %s id. Find one with \"ps -L\"", text,
					 allows_names ? "process" : "thread");
			if (r < 0)
				return r;
			vec_add(ids, id ? id : (uint32_t)number);
		}
	}
	return 0;
}

/* After unshare(1), /proc may still be that of another pid namespace, whose numbers mean other processes. */
static bool is_proc_of_our_namespace(void)
{
	char self[16] = "";
	if (readlink("/proc/self", self, sizeof(self) - 1) <= 0)
		return false;
	return strtol(self, NULL, 10) == getpid();
}

/* Returns the pid of a thread's process, or the tid itself if the thread is not known to be the caller's. */
static uint32_t process_of(uint32_t tid)
{
	struct proc_status status;
	_cleanup_close_ int dir_fd = proc_open((pid_t)tid);
	if (dir_fd < 0 || proc_read_status(dir_fd, &status, NULL) < 0)
		return tid;
	if (status.uid != geteuid() || !is_proc_of_our_namespace())
		return tid;
	return (uint32_t)status.tgid;
}

int pids_from_options(const struct options *options, u32_vec *pids, u32_vec *tids, struct failure *failure)
{
	int r = parse_ids(&options->pids, true, pids, failure);
	if (r == 0)
		r = parse_ids(&options->tids, false, tids, failure);
	if (r < 0)
		return r;
	vec_foreach(pid, pids)
		if (process_of(*pid) != *pid)
			return fail(failure, -ESRCH, "%u is a thread of process %u. Use \"--pid %u --tid %u\"", *pid,
				    process_of(*pid), process_of(*pid), *pid);
	if (pids->count == 0)
		vec_foreach(tid, tids)
			vec_add(pids, process_of(*tid));
	return pids->count ? 0 : fail(failure, -EINVAL, "which process? Give --pid PID");
}
