#include "daemon/sampler/targets/tracker.h"

#include <fcntl.h>

#include "common/os/clock.h"
#include "daemon/sampler/events/perf_rings.h"

/* A small file in sysfs, kept open to see at little cost whether it has changed. */
struct watched_file {
	int fd;
	char text[256];
};

struct tracker {
	const struct perf_host *host;
	struct tree *tree;
	struct perf_rings *rings;
	bool is_per_cpu;
	int_vec cpu_fds; /* for each ring; -1 while its CPU is offline */
	/* The list of online CPUs changes before any task can run on a new one. The count of uevents also shows a CPU
	 * that has gone and come back between two drains. */
	struct watched_file online, uevent_count;
	bool is_cpu_pending; /* a CPU is listed as online, but does not take events yet */
	int unknown_cpu;
	unsigned cpu_arrivals;
};

static struct perf_event_attr sideband_attr(void)
{
	struct perf_event_attr attr = perf_host_dummy();
	attr.disabled = 0;
	attr.sample_type = RING_SAMPLE_TYPE;
	attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED;
	attr.sample_id_all = attr.task = attr.comm = attr.comm_exec = attr.mmap = attr.mmap2 = 1;
	return attr;
}

static bool has_changed(struct watched_file *file)
{
	char text[sizeof(file->text)] = "";
	if (pread(file->fd, text, sizeof(text) - 1, 0) < 0 || streq(text, file->text))
		return false;
	memcpy(file->text, text, sizeof(text));
	return true;
}

static struct watched_file watch(const struct perf_host *host, const char *path)
{
	_cleanup_free_ char *full_path = xasprintf("%s/%s", host->sysfs, path);
	struct watched_file file = { open(full_path, O_RDONLY | O_CLOEXEC) };
	has_changed(&file);
	return file;
}

static int open_on_cpu(struct tracker *tracker, size_t ring)
{
	struct perf_event_attr attr = sideband_attr();
	return perf_rings_open(tracker->rings, ring, &attr, -1);
}

static int open_on_all_cpus(struct tracker *tracker)
{
	for (size_t ring = 0; ring < perf_rings_cpus(tracker->rings)->count; ring++) {
		int fd = open_on_cpu(tracker, ring);
		if (fd < 0 && fd != -ENODEV)
			return fd;
		vec_add(&tracker->cpu_fds, MAX(fd, -1));
	}
	return 0;
}

int tracker_new(const struct perf_host *host, size_t ring_bytes, struct tree *tree, struct tracker **ret)
{
	struct tracker *tracker = xcalloc(1, sizeof(*tracker));
	*tracker = (struct tracker){ host, tree, .online = watch(host, "devices/system/cpu/online"),
				     .uevent_count = watch(host, "kernel/uevent_seqnum"), .unknown_cpu = -1 };
	int r = perf_rings_new(host, ring_bytes, ring_bytes, &tracker->rings);
	if (r == 0)
		r = open_on_all_cpus(tracker);
	tracker->is_per_cpu = r == 0;
	if (r < 0 && (r != -EACCES || !tracker->rings)) {
		tracker_free(tracker);
		return r;
	}
	*ret = tracker;
	return 0;
}

void tracker_free(struct tracker *tracker)
{
	if (!tracker)
		return;
	vec_foreach(fd, &tracker->cpu_fds)
		closep(fd);
	vec_free(&tracker->cpu_fds);
	closep(&tracker->online.fd);
	closep(&tracker->uevent_count.fd);
	perf_rings_free(tracker->rings);
	free(tracker);
}

int tracker_attach(struct tracker *tracker, pid_t tid, opened_event_vec *events)
{
	struct perf_event_attr attr = sideband_attr();
	attr.inherit = 1;
	for (size_t ring = 0; ring < perf_rings_cpus(tracker->rings)->count && !tracker->is_per_cpu; ring++) {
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

/* Whether a CPU's event still works. The kernel switches it off for good when the CPU goes offline, and its
 * time_enabled then stands still between two reads. */
static bool is_running(int event_fd)
{
	struct {
		uint64_t count, enabled_ns;
	} first, second;
	if (event_fd < 0 || read(event_fd, &first, sizeof(first)) < 0)
		return false;
	if (read(event_fd, &second, sizeof(second)) < 0)
		return false;
	return second.enabled_ns > first.enabled_ns;
}

static void follow_cpu(struct tracker *tracker, int cpu)
{
	const int_vec *cpus = perf_rings_cpus(tracker->rings);
	size_t ring = vec_partition_point(cpus, *it < cpu);
	if (ring == cpus->count || cpus->items[ring] != cpu) {
		tracker->unknown_cpu = cpu;
		tree_note_lost_sideband(tracker->tree);
		return;
	}
	if (!tracker->is_per_cpu || is_running(tracker->cpu_fds.items[ring]))
		return;
	int *fd = &tracker->cpu_fds.items[ring];
	closep(fd);
	int r = open_on_cpu(tracker, ring);
	*fd = MAX(r, -1);
	tracker->is_cpu_pending |= r < 0;
	tracker->cpu_arrivals += r >= 0;
	tree_note_lost_sideband(tracker->tree);
}

int tracker_follow_cpus(struct tracker *tracker)
{
	bool is_due = tracker->is_cpu_pending;
	is_due |= has_changed(&tracker->online);
	is_due |= has_changed(&tracker->uevent_count);
	if (!is_due)
		return tracker->unknown_cpu;

	tracker->is_cpu_pending = false;
	_cleanup_vec_ int_vec online = { 0 };
	perf_host_read_cpus(tracker->host, "devices/system/cpu/online", &online);
	vec_foreach(cpu, &online)
		follow_cpu(tracker, *cpu);
	return tracker->unknown_cpu;
}

unsigned tracker_cpu_arrivals(const struct tracker *tracker)
{
	return tracker->cpu_arrivals;
}

/* Loss is inferred from a full ring. The kernel's PERF_RECORD_LOST comes only with the next record that fits, by which
 * time samples would have been resolved with wrong mappings. */
static void on_record(void *context, const struct ring_record *record)
{
	struct tracker *tracker = context;
	struct sideband_record sideband;
	if (record->type == RING_RECORD_FULL)
		tree_note_lost_sideband(tracker->tree);
	else if (perf_record_parse_sideband(record, &sideband) == 0)
		tree_apply(tracker->tree, &sideband);
}

void tracker_drain(struct tracker *tracker, uint64_t until_ns)
{
	perf_rings_drain(tracker->rings, until_ns, on_record, tracker);
}

static void on_preview(void *history, const struct ring_record *record)
{
	struct sideband_record sideband;
	if (record->type == RING_RECORD_FULL)
		history_preview_loss(history, now_ns());
	else if (perf_record_parse_sideband(record, &sideband) == 0)
		history_preview(history, &sideband);
}

static void preview(void *rings, struct history *history)
{
	perf_rings_preview(rings, on_preview, history);
}

struct look_ahead tracker_look_ahead(struct tracker *tracker)
{
	return (struct look_ahead){ preview, tracker->rings };
}
