#include "daemon/sampler/events/perf_rings.h"

#include <limits.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "common/os/clock.h"

#define MIN_RING_BYTES (16 * KIB)
#define LARGEST_TASK_RECORD_BYTES (PATH_MAX + 128)

struct ring {
	int fd;
	struct perf_event_mmap_page *page;
	uint64_t head, tail;
	uint64_t full_at;   /* where the head stood when the ring was last nearly full */
	uint64_t next_ns;   /* the time of the record at the tail */
	uint64_t previewed; /* how far perf_rings_preview() has come */
};

struct perf_rings {
	const struct perf_host *host;
	int_vec cpus;
	size_t page_bytes, ring_bytes;
	VEC(struct ring) rings;
	VEC(struct ring *) heap; /* the rings that hold records, earliest first */
	uint64_t refreshed_ns;
	int epoll_fd;
	uint8_t wrapped[UINT16_MAX + 1];
};

static void close_rings(struct perf_rings *rings)
{
	vec_foreach(ring, &rings->rings) {
		munmap(ring->page, rings->page_bytes + rings->ring_bytes);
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
	vec_foreach(cpu, &rings->cpus) {
		_cleanup_close_ int fd = rings->host->open(&attr, 0, *cpu);
		if (fd < 0)
			return fd;
		if (epoll_ctl(rings->epoll_fd, EPOLL_CTL_ADD, fd, &(struct epoll_event){ .events = EPOLLIN }) < 0)
			return negative_errno();
		void *page =
			mmap(NULL, rings->page_bytes + rings->ring_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
		if (page == MAP_FAILED)
			return errno == EPERM ? -ENOMEM : negative_errno();
		vec_add(&rings->rings, { .fd = take_fd(&fd), .page = page });
	}
	return 0;
}

int perf_rings_new(const struct perf_host *host, size_t wanted_bytes, size_t least_bytes, struct perf_rings **ret)
{
	struct perf_rings *rings = xcalloc(1, sizeof(*rings));
	rings->host = host;
	rings->page_bytes = (size_t)getpagesize();
	rings->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	int r = perf_host_read_cpus(host, "devices/system/cpu/present", &rings->cpus);

	/* The kernel takes only a power of two of pages. */
	rings->ring_bytes = MAX(MIN_RING_BYTES, rings->page_bytes);
	while (rings->ring_bytes < least_bytes)
		rings->ring_bytes *= 2;
	size_t smallest_bytes = rings->ring_bytes;
	while (rings->ring_bytes < wanted_bytes && 2 * rings->ring_bytes * rings->cpus.count <= MAX_RING_BYTES)
		rings->ring_bytes *= 2;

	if (r == 0)
		r = open_rings(rings);
	while (r == -ENOMEM && rings->ring_bytes > smallest_bytes) {
		close_rings(rings);
		rings->ring_bytes /= 2;
		r = open_rings(rings);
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
	vec_free(&rings->cpus);
	free(rings);
}

const int_vec *perf_rings_cpus(const struct perf_rings *rings)
{
	return &rings->cpus;
}

/* Takes the result of opening an event, and returns it once the event writes to a ring. */
static int point_at_ring(const struct perf_rings *rings, size_t ring, int opened)
{
	_cleanup_close_ int fd = opened;
	if (fd >= 0 && ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, rings->rings.items[ring].fd) < 0)
		return negative_errno();
	return take_fd(&fd);
}

int perf_rings_open(struct perf_rings *rings, size_t ring, const struct perf_event_attr *attr, pid_t tid)
{
	return point_at_ring(rings, ring, rings->host->open(attr, tid, rings->cpus.items[ring]));
}

int perf_rings_open_on_cpu(struct perf_rings *rings, const struct perf_event_attr *attr, int cpu, int cgroup_fd)
{
	size_t ring = vec_partition_point(&rings->cpus, *it < cpu);
	if (ring == rings->cpus.count || rings->cpus.items[ring] != cpu)
		return -ENODEV;
	return point_at_ring(rings, ring, perf_host_open_on_cpu(attr, cpu, cgroup_fd));
}

size_t perf_rings_bytes(const struct perf_rings *rings)
{
	return rings->rings.count * (rings->page_bytes + rings->ring_bytes);
}

int perf_rings_wake_fd(const struct perf_rings *rings)
{
	return rings->epoll_fd;
}

/* Records and their fields are aligned to 8 bytes, so a word never wraps. */
static uint64_t word_at(const struct perf_rings *rings, const struct ring *ring, size_t offset)
{
	const uint64_t *words = (const uint64_t *)ring->page + rings->page_bytes / sizeof(*words);
	return words[((ring->tail + offset) & (rings->ring_bytes - 1)) / sizeof(*words)];
}

static struct perf_event_header header_at_tail(const struct perf_rings *rings, const struct ring *ring)
{
	uint64_t word = word_at(rings, ring, 0);
	struct perf_event_header header;
	memcpy(&header, &word, sizeof(header));
	return header;
}

/* Sets ring->next_ns to the time of the ring's next record. Returns false if it has none. */
static bool peek_next_time(const struct perf_rings *rings, struct ring *ring)
{
	if (ring->tail >= ring->head)
		return false;
	size_t offset = perf_record_time_offset(header_at_tail(rings, ring));
	assert(offset > 0);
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
		if (peek_next_time(rings, ring))
			vec_add(&rings->heap, ring);
	}
	for (size_t i = rings->heap.count / 2; i-- > 0;)
		sift_down(rings, i);
}

static struct cursor record_at_tail(struct perf_rings *rings, const struct ring *ring, size_t size)
{
	const uint8_t *data = (const uint8_t *)ring->page + rings->page_bytes;
	size_t offset = ring->tail & (rings->ring_bytes - 1), before_wrap = rings->ring_bytes - offset;
	if (size <= before_wrap)
		return cursor_of(data + offset, size);
	memcpy(rings->wrapped, data + offset, before_wrap);
	memcpy(rings->wrapped + before_wrap, data, size - before_wrap);
	return cursor_of(rings->wrapped, size);
}

static void hand_over(struct perf_rings *rings, struct ring *ring, ring_handler *handler, void *context)
{
	size_t size = header_at_tail(rings, ring).size;
	struct cursor input = record_at_tail(rings, ring, size);
	struct ring_record record;
	if (perf_record_parse(&input, &record) == 0) {
		record.ring = (size_t)(ring - rings->rings.items);
		handler(context, &record);
	}

	/* Publish the new tail, and then read the head. Until the kernel saw the new tail, it had only the room that
	 * the old one left. If the largest sideband record would not have fitted in that, records may have been dropped
	 * after that head. */
	uint64_t old_tail = ring->tail;
	ring->tail += size;
	__atomic_store_n(&ring->page->data_tail, ring->tail, __ATOMIC_SEQ_CST);
	uint64_t head = __atomic_load_n(&ring->page->data_head, __ATOMIC_SEQ_CST);
	if (ring->full_at <= old_tail && rings->ring_bytes - (head - old_tail) < LARGEST_TASK_RECORD_BYTES)
		ring->full_at = head;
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
		if (!peek_next_time(rings, ring))
			rings->heap.items[0] = rings->heap.items[--rings->heap.count];
		sift_down(rings, 0);
	}
}

void perf_rings_preview(struct perf_rings *rings, ring_handler *handler, void *context)
{
	vec_foreach(ring, &rings->rings) {
		uint64_t head = __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);
		struct ring ahead = { .page = ring->page, .tail = MAX(ring->previewed, ring->tail) };
		while (ahead.tail < head) {
			size_t size = header_at_tail(rings, &ahead).size;
			struct cursor input = record_at_tail(rings, &ahead, size);
			struct ring_record record;
			if (perf_record_parse(&input, &record) == 0)
				handler(context, &record);
			ahead.tail += size;
		}
		ring->previewed = head;
		if (ring->full_at > ring->tail || rings->ring_bytes - (head - ring->tail) < LARGEST_TASK_RECORD_BYTES)
			handler(context, &(struct ring_record){ .type = RING_RECORD_FULL });
	}
}
