#include "daemon/sampler/perf_rings.h"

#include <limits.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "common/clock.h"

#define PAGE_BYTES 4096
#define MIN_RING_BYTES (16 * KIB)
#define LARGEST_TASK_RECORD_BYTES (PATH_MAX + 128)

struct ring {
	int fd;
	struct perf_event_mmap_page *page;
	uint64_t head, tail;
	uint64_t full_at; /* the head, when there was last no room behind it */
	uint64_t next_ns; /* the time of the record at the tail */
};

struct perf_rings {
	const struct event_plan *plan;
	size_t ring_bytes;
	VEC(struct ring) rings;
	VEC(struct ring *) heap; /* the rings that hold records, earliest first */
	uint64_t refreshed_ns;
	int epoll_fd;
	uint8_t wrapped[UINT16_MAX + 1];
};

struct sample_start {
	uint64_t id, address;
	uint32_t pid, tid;
	uint64_t time_ns;
};

struct record_trailer {
	uint32_t pid, tid;
	uint64_t time_ns, id;
};

static void close_rings(struct perf_rings *rings)
{
	vec_foreach(ring, &rings->rings) {
		munmap(ring->page, PAGE_BYTES + rings->ring_bytes);
		close(ring->fd);
	}
	vec_free(&rings->rings);
}

/* Each ring belongs to an event on this process, so that it neither ends nor hangs up with a thread of the target. */
static int open_rings(struct perf_rings *rings)
{
	struct perf_event_attr attr = perf_host_dummy();
	attr.watermark = 1;
	attr.wakeup_watermark = (uint32_t)(rings->ring_bytes / 2);
	vec_foreach(cpu, &rings->plan->cpus) {
		_cleanup_close_ int fd = rings->plan->host->open(&attr, 0, *cpu);
		if (fd < 0)
			return fd;
		if (epoll_ctl(rings->epoll_fd, EPOLL_CTL_ADD, fd, &(struct epoll_event){ .events = EPOLLIN }) < 0)
			return negative_errno();
		void *page = mmap(NULL, PAGE_BYTES + rings->ring_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
		if (page == MAP_FAILED)
			return errno == EPERM ? -ENOMEM : negative_errno();
		vec_add(&rings->rings, { .fd = take_fd(&fd), .page = page });
	}
	return 0;
}

int perf_rings_new(const struct event_plan *plan, size_t ring_bytes, struct perf_rings **ret)
{
	struct perf_rings *rings = xcalloc(1, sizeof(*rings));
	rings->plan = plan;
	rings->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	rings->ring_bytes = MIN_RING_BYTES;
	while (rings->ring_bytes < ring_bytes && 2 * rings->ring_bytes * plan->cpus.count <= MAX_RING_BYTES)
		rings->ring_bytes *= 2;

	int r;
	while ((r = open_rings(rings)) == -ENOMEM && rings->ring_bytes > MIN_RING_BYTES) {
		close_rings(rings);
		rings->ring_bytes /= 2;
	}
	if (r < 0) {
		perf_rings_free(rings);
		return r;
	}
	*ret = rings;
	return 0;
}

void perf_rings_free(struct perf_rings *rings)
{
	if (!rings)
		return;
	close_rings(rings);
	closep(&rings->epoll_fd);
	vec_free(&rings->heap);
	free(rings);
}

int perf_rings_open(struct perf_rings *rings, size_t ring, const struct perf_event_attr *attr, pid_t tid)
{
	_cleanup_close_ int fd = rings->plan->host->open(attr, tid, rings->plan->cpus.items[ring]);
	if (fd >= 0 && ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, rings->rings.items[ring].fd) < 0)
		return negative_errno();
	return take_fd(&fd);
}

size_t perf_rings_bytes(const struct perf_rings *rings)
{
	return rings->rings.count * (PAGE_BYTES + rings->ring_bytes);
}

int perf_rings_wake_fd(const struct perf_rings *rings)
{
	return rings->epoll_fd;
}

/* Records and their fields are aligned to 8 bytes, so a word never wraps. */
static uint64_t word_at(const struct perf_rings *rings, const struct ring *ring, size_t offset)
{
	const uint64_t *words = (const uint64_t *)ring->page + PAGE_BYTES / sizeof(*words);
	return words[((ring->tail + offset) & (rings->ring_bytes - 1)) / sizeof(*words)];
}

static struct perf_event_header header_at_tail(const struct perf_rings *rings, const struct ring *ring)
{
	uint64_t word = word_at(rings, ring, 0);
	struct perf_event_header header;
	memcpy(&header, &word, sizeof(header));
	return header;
}

/* Learns the time of a ring's next record. Returns false if it has none. */
static bool look_ahead(const struct perf_rings *rings, struct ring *ring)
{
	if (ring->tail >= ring->head)
		return false;
	struct perf_event_header header = header_at_tail(rings, ring);
	assert(header.size >= sizeof(header) + sizeof(struct record_trailer));
	size_t offset = header.type == PERF_RECORD_SAMPLE ? sizeof(header) + offsetof(struct sample_start, time_ns)
							  : header.size - sizeof(struct record_trailer) +
								    offsetof(struct record_trailer, time_ns);
	ring->next_ns = word_at(rings, ring, offset);
	return true;
}

static void sift_down(struct perf_rings *rings, size_t at)
{
	struct ring **heap = rings->heap.items;
	for (size_t child; (child = 2 * at + 1) < rings->heap.count; at = child) {
		if (child + 1 < rings->heap.count && heap[child + 1]->next_ns < heap[child]->next_ns)
			child++;
		if (heap[at]->next_ns <= heap[child]->next_ns)
			return;
		struct ring *parent = heap[at];
		heap[at] = heap[child];
		heap[child] = parent;
	}
}

static void refresh(struct perf_rings *rings)
{
	rings->refreshed_ns = now_ns();
	rings->heap.count = 0;
	vec_foreach(ring, &rings->rings) {
		ring->head = __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);
		if (rings->ring_bytes - (ring->head - ring->tail) < LARGEST_TASK_RECORD_BYTES)
			ring->full_at = ring->head;
		if (look_ahead(rings, ring))
			vec_add(&rings->heap, ring);
	}
	for (size_t i = rings->heap.count / 2; i-- > 0;)
		sift_down(rings, i);
}

static struct cursor record_at_tail(struct perf_rings *rings, const struct ring *ring, size_t size)
{
	const uint8_t *data = (const uint8_t *)ring->page + PAGE_BYTES;
	size_t offset = ring->tail & (rings->ring_bytes - 1), before_wrap = rings->ring_bytes - offset;
	if (size <= before_wrap)
		return cursor_of(data + offset, size);
	memcpy(rings->wrapped, data + offset, before_wrap);
	memcpy(rings->wrapped + before_wrap, data, size - before_wrap);
	return cursor_of(rings->wrapped, size);
}

static void hand_over(struct perf_rings *rings, struct ring *ring, ring_handler *handler, void *context)
{
	struct perf_event_header header = header_at_tail(rings, ring);
	struct ring_record record = { header.type, header.misc, .time_ns = ring->next_ns };
	struct cursor input = record_at_tail(rings, ring, header.size);
	record.ring = (size_t)(ring - rings->rings.items);
	cursor_skip(&input, sizeof(header));

	struct record_trailer trailer = { 0 };
	if (header.type == PERF_RECORD_SAMPLE) {
		struct sample_start start = { 0 };
		cursor_read(&input, &start);
		trailer = (struct record_trailer){ start.pid, start.tid, start.time_ns, start.id };
		record.address = start.address;
		record.body = input;
	} else {
		cursor_take(&input, input.left - sizeof(trailer), &record.body);
		cursor_read(&input, &trailer);
	}
	record.id = trailer.id;
	record.pid = trailer.pid;
	record.tid = trailer.tid;
	handler(context, &record);

	ring->tail += header.size;
	__atomic_store_n(&ring->page->data_tail, ring->tail, __ATOMIC_RELEASE);
	if (ring->tail == ring->full_at)
		handler(context, &(struct ring_record){ .type = RING_RECORD_FULL });
}

void perf_rings_drain(struct perf_rings *rings, uint64_t until_ns, ring_handler *handler, void *context)
{
	if (until_ns >= rings->refreshed_ns)
		refresh(rings);
	while (rings->heap.count > 0 && rings->heap.items[0]->next_ns <= until_ns) {
		struct ring *ring = rings->heap.items[0];
		hand_over(rings, ring, handler, context);
		if (!look_ahead(rings, ring))
			rings->heap.items[0] = rings->heap.items[--rings->heap.count];
		sift_down(rings, 0);
	}
}
