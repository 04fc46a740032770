#include "daemon/sampler/targets/system_wide/cgroups.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "common/map.h"
#include "common/os/cgroup.h"
#include "common/os/clock.h"
#include "common/os/io.h"

#define MAX_CACHED_PATHS 4096
#define MAX_MEMBERSHIP_BYTES (256 * KIB) /* of /proc/PID/cgroup, which has a path for each hierarchy */
/* After a search of the hierarchy, there is none for this many times the CPU time that it took. */
#define REST_PER_SEARCH 200

struct cgroups {
	int hierarchy_fd, target_fd;
	char *target_path; /* NULL for the whole machine */
	struct map paths;  /* by id */
	uint64_t next_search_ns;
};

static int open_path(const struct cgroups *cgroups, const char *path)
{
	return openat(cgroups->hierarchy_fd, path[1] ? path + 1 : ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

static uint64_t id_of(const struct cgroups *cgroups, const char *path)
{
	struct stat status;
	return fstatat(cgroups->hierarchy_fd, path + 1, &status, AT_EMPTY_PATH) < 0 ? 0 : status.st_ino;
}

/* Returns a new string, or NULL. open_by_handle_at() would be quicker, but is no call to let into the daemon's sandbox.
 */
static char *search(const struct cgroups *cgroups, uint64_t id)
{
	char *found = id_of(cgroups, "/") == id ? xstrdup("/") : NULL;
	_cleanup_vec_ VEC(char *) pending = { 0 };
	vec_add(&pending, xstrdup("/"));
	while (pending.count > 0) {
		_cleanup_free_ char *path = pending.items[--pending.count];
		_cleanup_(closedirp) DIR *directory =
			found ? NULL : io_open_directory(cgroups->hierarchy_fd, path[1] ? path + 1 : ".");
		for (const struct dirent *entry; directory && !found && (entry = readdir(directory));) {
			if (entry->d_type != DT_DIR || streq(entry->d_name, ".") || streq(entry->d_name, ".."))
				continue;
			char *child = xasprintf("%s/%s", path[1] ? path : "", entry->d_name);
			if (entry->d_ino == id)
				found = child;
			else
				vec_add(&pending, child);
		}
	}
	return found;
}

/* The path in the line of /proc/PID/cgroup that has this controller, where "" stands for v2; or NULL. */
static char *read_membership(pid_t pid, const char *controller)
{
	char name[32];
	snprintf(name, sizeof(name), "/proc/%d/cgroup", pid);
	_cleanup_vec_ byte_vec text = { 0 };
	struct cursor path;
	if (io_read_file(AT_FDCWD, name, MAX_MEMBERSHIP_BYTES, &text) < 0)
		return NULL;
	if (proc_parse_cgroup(cursor_of(text.items, text.count), controller, &path) < 0)
		return NULL;
	return cursor_dup(path);
}

bool cgroups_have_perf_events(void)
{
	_cleanup_free_ char *v1_path = read_membership(getpid(), "perf_event");
	return !v1_path;
}

static int open_target(struct cgroups *cgroups, uint64_t id, struct failure *failure)
{
	if (cgroups->hierarchy_fd < 0)
		return fail(failure, -ENOENT,
			    "the daemon sees no cgroup v2 hierarchy in " CGROUP_MOUNT
			    ", and --cgroup does not work on v1. Use --all, or --pid with --tree");
	if (!cgroups_have_perf_events())
		return fail(failure, -EOPNOTSUPP,
			    "the perf_event controller is mounted on cgroup v1 here, so the kernel cannot sample a "
			    "cgroup of v2. Boot with cgroup_no_v1=perf_event, or use --all");
	cgroups->target_path = search(cgroups, id);
	if (cgroups->target_path)
		cgroups->target_fd = open_path(cgroups, cgroups->target_path);
	struct stat status;
	if (cgroups->target_fd < 0 || fstat(cgroups->target_fd, &status) < 0 || status.st_ino != id)
		return fail(failure, -ENOENT,
			    "the daemon finds no cgroup with the id %" PRIu64
			    ": it has been removed, or lies outside the daemon's cgroup namespace. Check the path",
			    id);
	return 0;
}

int cgroups_new(uint64_t target_id, struct cgroups **ret, struct failure *failure)
{
	struct cgroups *cgroups = xcalloc(1, sizeof(*cgroups));
	*cgroups = (struct cgroups){ cgroup_open_hierarchy(), .target_fd = -1 };
	int r = target_id ? open_target(cgroups, target_id, failure) : 0;
	if (r < 0) {
		cgroups_free(cgroups);
		return r;
	}
	*ret = cgroups;
	return 0;
}

static void forget_paths(struct cgroups *cgroups)
{
	map_foreach(slot, &cgroups->paths)
		free(map_slot_pointer(slot));
	map_clear(&cgroups->paths);
}

void cgroups_free(struct cgroups *cgroups)
{
	if (!cgroups)
		return;
	forget_paths(cgroups);
	closep(&cgroups->hierarchy_fd);
	closep(&cgroups->target_fd);
	free(cgroups->target_path);
	free(cgroups);
}

int cgroups_target_fd(const struct cgroups *cgroups)
{
	return cgroups->target_fd;
}

bool cgroups_is_target_removed(const struct cgroups *cgroups)
{
	return cgroups->target_fd >= 0 && faccessat(cgroups->target_fd, "cgroup.procs", F_OK, 0) < 0 && errno == ENOENT;
}

static const char *remember(struct cgroups *cgroups, uint64_t id, char *path)
{
	if (cgroups->paths.count >= MAX_CACHED_PATHS)
		forget_paths(cgroups);
	free(map_get_pointer(&cgroups->paths, id, 0));
	map_put_pointer(&cgroups->paths, id, 0, path);
	return path;
}

const char *cgroups_path(struct cgroups *cgroups, uint64_t id, pid_t pid)
{
	if (cgroups->hierarchy_fd < 0)
		return "";
	const char *known = id ? map_get_pointer(&cgroups->paths, id, 0) : NULL;
	if (known)
		return known;
	_cleanup_free_ char *present = read_membership(pid, "");
	if (present && (id == 0 || id_of(cgroups, present) == id))
		return remember(cgroups, id, take_ptr(present));
	if (id == 0 || now_ns() < cgroups->next_search_ns)
		return "";

	uint64_t start_cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	char *found = search(cgroups, id);
	cgroups->next_search_ns = now_ns() + REST_PER_SEARCH * (clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_cpu_ns);
	return remember(cgroups, id, found ? found : xstrdup(""));
}

bool cgroups_is_outside(const struct cgroups *cgroups, const char *path)
{
	const char *target = cgroups->target_path;
	if (!target || !path[0] || streq(target, "/"))
		return false;
	if (!starts_with(path, target))
		return true;
	return path[strlen(target)] != '\0' && path[strlen(target)] != '/';
}
