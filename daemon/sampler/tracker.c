#include "daemon/sampler/tracker.h"

#include <sys/mman.h>

#include "daemon/sampler/perf_rings.h"

#define RING_BYTES (256 * KIB)

struct tracker {
	const struct event_plan *plan;
	struct tree *tree;
	struct threads *threads;
	struct perf_rings *rings;
	bool has_lost;
};

struct task_body {
	int32_t pid, parent_pid, tid, parent_tid;
};

struct name_body {
	int32_t pid, tid;
};

struct mapping_body {
	int32_t pid, tid;
	uint64_t start, length, file_offset;
	uint32_t major, minor;
	uint64_t inode, generation;
	uint32_t protection, flags;
};

int tracker_new(const struct event_plan *plan, struct tree *tree, struct threads *threads, struct tracker **ret)
{
	struct tracker tracker = { .plan = plan, .tree = tree, .threads = threads };
	int r = perf_rings_new(plan, RING_BYTES, &tracker.rings);
	if (r < 0)
		return r;
	*ret = xcopy(&tracker, sizeof(tracker));
	return 0;
}

void tracker_free(struct tracker *tracker)
{
	if (tracker)
		perf_rings_free(tracker->rings);
	free(tracker);
}

int tracker_attach(struct tracker *tracker, pid_t tid, bool from_exec, opened_event_vec *events)
{
	struct perf_event_attr attr = attach_mode_apply((struct attach_mode){ true, from_exec }, perf_host_dummy());
	attr.sample_type = RING_SAMPLE_TYPE;
	attr.sample_id_all = attr.task = attr.comm = attr.comm_exec = attr.mmap = attr.mmap2 = 1;
	for (size_t ring = 0; ring < tracker->plan->cpus.count; ring++) {
		int fd = perf_rings_open(tracker->rings, ring, &attr, tid);
		if (fd < 0)
			return fd;
		vec_add(events, { fd, -1 });
	}
	return 0;
}

size_t tracker_ring_bytes(const struct tracker *tracker)
{
	return perf_rings_bytes(tracker->rings);
}

int tracker_wake_fd(const struct tracker *tracker)
{
	return perf_rings_wake_fd(tracker->rings);
}

static void on_mapping(struct tracker *tracker, const struct ring_record *record)
{
	struct cursor input = record->body;
	struct mapping_body body;
	const char *path;
	if (cursor_read(&input, &body) < 0 || cursor_string(&input, &path) < 0)
		return;
	struct mapping_record mapping = {
		.is_shared = body.flags & MAP_SHARED,
		.is_executable = true,
		.start = body.start,
		.end = body.start + body.length,
		.file_offset = body.inode ? body.file_offset : 0,
		.inode = body.inode,
		.time_ns = record->time_ns,
	};
	tree_map(tracker->tree, body.pid, &mapping, path);
}

static void on_record(void *context, const struct ring_record *record)
{
	struct tracker *tracker = context;
	struct cursor input = record->body;
	struct task_body task;
	struct name_body named;
	const char *name;

	if (record->type == PERF_RECORD_MMAP2) {
		on_mapping(tracker, record);
	} else if (record->type == PERF_RECORD_FORK && cursor_read(&input, &task) == 0) {
		tree_fork(tracker->tree, task.pid, task.tid, task.parent_pid, task.parent_tid, record->time_ns);
	} else if (record->type == PERF_RECORD_EXIT && cursor_read(&input, &task) == 0) {
		threads_exit(tracker->threads, task.tid);
	} else if (record->type == PERF_RECORD_COMM && cursor_read(&input, &named) == 0 &&
		   cursor_string(&input, &name) == 0) {
		tree_name(tracker->tree, named.pid, named.tid, name, record->misc & PERF_RECORD_MISC_COMM_EXEC,
			  record->time_ns);
	} else if (record->type == PERF_RECORD_LOST || record->type == RING_RECORD_FULL) {
		tracker->has_lost = true;
		tree_lose_records(tracker->tree);
	}
}

void tracker_drain(struct tracker *tracker, uint64_t until_ns)
{
	perf_rings_drain(tracker->rings, until_ns, on_record, tracker);
}

bool tracker_has_lost(const struct tracker *tracker)
{
	return tracker->has_lost;
}
