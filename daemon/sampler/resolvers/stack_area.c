#include "daemon/sampler/resolvers/stack_area.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

/* The area is filled a chunk at a time, always the first that is free. Unlike a ring, it then touches no more pages
 * than the longest backlog has needed, and those stay in the processor's cache. */
#define CHUNK_BYTES (512 * KIB)
#define CHUNK_COUNT (MAX_QUEUED_STACK_BYTES / CHUNK_BYTES)
#define CACHE_LINE_BYTES 64
#define STAT_BLOCK_BYTES 512
/* Root would get SIGBUS from a file that the resolver had shrunk. */
#define FIXED_SIZE (F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL)

struct stack_area {
	struct send_queue *queue;
	int fd;
	uint8_t *bytes;
	uint64_t *handled; /* written by the resolver */
	uint64_t added;
	uint64_t free_at[CHUNK_COUNT]; /* for each chunk, how many samples must have been handled before it is free */
	size_t chunk, used_bytes;      /* where the next sample goes */
};

/* Makes a memfd and maps it. The seals come last, since F_SEAL_FUTURE_WRITE spares only mappings that exist. */
static int map_new_file(size_t size, int protection, int seals, void **ret)
{
	_cleanup_close_ int fd = memfd_create("hotasm-stacks", MFD_CLOEXEC | MFD_ALLOW_SEALING);
	if (fd < 0 || ftruncate(fd, (off_t)size) < 0)
		return negative_errno();
	void *memory = mmap(NULL, size, protection, MAP_SHARED, fd, 0);
	if (memory == MAP_FAILED)
		return negative_errno();
	if (fcntl(fd, F_ADD_SEALS, seals) < 0) {
		int r = negative_errno();
		munmap(memory, size);
		return r;
	}
	*ret = memory;
	return take_fd(&fd);
}

static int set_up(struct stack_area *area)
{
	void *bytes = NULL, *handled = NULL;
	area->fd =
		map_new_file(MAX_QUEUED_STACK_BYTES, PROT_READ | PROT_WRITE, FIXED_SIZE | F_SEAL_FUTURE_WRITE, &bytes);
	if (area->fd < 0)
		return area->fd;
	area->bytes = bytes;
	_cleanup_close_ int handled_fd = map_new_file(sizeof(*area->handled), PROT_READ, FIXED_SIZE, &handled);
	if (handled_fd < 0)
		return handled_fd;
	area->handled = handled;

	int fds[STACK_AREA_FD_COUNT];
	fds[STACK_AREA_FD_SAMPLES] = fcntl(area->fd, F_DUPFD_CLOEXEC, 0);
	if (fds[STACK_AREA_FD_SAMPLES] < 0)
		return negative_errno();
	fds[STACK_AREA_FD_HANDLED] = take_fd(&handled_fd);
	return send_queue_add(area->queue, RECORD_STACK_AREA, NULL, 0, cursor_of(NULL, 0), fds, ARRAY_SIZE(fds));
}

int stack_area_new(struct send_queue *queue, struct stack_area **ret)
{
	struct stack_area *area = xcalloc(1, sizeof(*area));
	area->queue = queue;
	int r = set_up(area);
	if (r < 0) {
		stack_area_free(area);
		return r;
	}
	*ret = area;
	return 0;
}

void stack_area_free(struct stack_area *area)
{
	if (!area)
		return;
	if (area->bytes)
		munmap(area->bytes, MAX_QUEUED_STACK_BYTES);
	if (area->handled)
		munmap(area->handled, sizeof(*area->handled));
	closep(&area->fd);
	free(area);
}

/* Moves to the first free chunk if the present one is full, or has been handled. Returns false if none is free. */
static bool find_room(struct stack_area *area, size_t size)
{
	uint64_t handled = __atomic_load_n(area->handled, __ATOMIC_ACQUIRE);
	if (area->free_at[area->chunk] > handled && area->used_bytes + size <= CHUNK_BYTES)
		return true;
	for (size_t chunk = 0; chunk < CHUNK_COUNT; chunk++) {
		if (area->free_at[chunk] <= handled) {
			area->chunk = chunk;
			area->used_bytes = 0;
			return true;
		}
	}
	return false;
}

int stack_area_add(struct stack_area *area, struct cursor record, struct cursor stack)
{
	size_t size = record.left + stack.left;
	assert(size <= CHUNK_BYTES);
	if (!find_room(area, size))
		return -ENOBUFS;
	struct shared_sample_record place = { (uint32_t)(area->chunk * CHUNK_BYTES + area->used_bytes),
					      (uint32_t)size };
	int r = send_queue_add_record(area->queue, RECORD_SHARED_SAMPLE, &place);
	if (r < 0)
		return r;
	memcpy(area->bytes + place.offset, record.at, record.left);
	memcpy(area->bytes + place.offset + record.left, stack.at, stack.left);
	area->used_bytes += ALIGN_UP(size, CACHE_LINE_BYTES);
	area->free_at[area->chunk] = ++area->added;
	return 0;
}

uint64_t stack_area_memory_bytes(const struct stack_area *area)
{
	struct stat status;
	return fstat(area->fd, &status) < 0 ? 0 : (uint64_t)status.st_blocks * STAT_BLOCK_BYTES;
}
