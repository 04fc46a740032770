#include "daemon/sampler/collectors/blocked_frames.h"

#include "daemon/capture_walk.h"

#define BLOCK_BYTES 1024
#define CACHED_BLOCKS 251
/* What one batch may cost root, in system calls. That is enough for all its threads to be 60 frames deep with each
 * frame in a block of its own; a chain that needs more is reported as broken. */
#define MAX_BLOCK_READS 16384

struct blocked_frames {
	const struct tree *tree;
	pid_t pid;
	unsigned reads;
	struct capture_walk walk;
	struct captured_frame frames[MAX_CAPTURED_FRAMES];
	uint64_t numbers[CACHED_BLOCKS]; /* of the block in each slot, or 0 */
	uint8_t blocks[CACHED_BLOCKS][BLOCK_BYTES];
};

struct blocked_frames *blocked_frames_new(const struct tree *tree, pid_t pid, const struct bound_plan *bound)
{
	struct blocked_frames *batch = xcalloc(1, sizeof(*batch));
	batch->tree = tree;
	batch->pid = pid;
	batch->walk.plan = bound->plan;
	return batch;
}

void blocked_frames_free(struct blocked_frames *batch)
{
	free(batch);
}

static const uint8_t *find_block(struct blocked_frames *batch, uint64_t number)
{
	size_t slot = number % CACHED_BLOCKS;
	if (number == 0)
		return NULL;
	if (batch->numbers[slot] == number)
		return batch->blocks[slot];
	if (batch->reads == MAX_BLOCK_READS)
		return NULL;
	batch->reads++;
	size_t size = tree_read_memory(batch->tree, batch->pid, number * BLOCK_BYTES, batch->blocks[slot], BLOCK_BYTES);
	batch->numbers[slot] = size == BLOCK_BYTES ? number : 0;
	return size == BLOCK_BYTES ? batch->blocks[slot] : NULL;
}

CAPTURE_INLINE long capture_read(void *memory, void *buffer, __u32 size, __u64 address)
{
	for (size_t done = 0; done < size;) {
		size_t offset = (address + done) % BLOCK_BYTES, piece = MIN(size - done, BLOCK_BYTES - offset);
		const uint8_t *block = find_block(memory, (address + done) / BLOCK_BYTES);
		if (!block)
			return -EFAULT;
		memcpy((uint8_t *)buffer + done, block + offset, piece);
		done += piece;
	}
	return 0;
}

enum capture_state blocked_frames_read(struct blocked_frames *batch, uint64_t thread_pointer, byte_vec *frames)
{
	capture_begin(batch, &batch->walk, thread_pointer);
	while (capture_step(batch, &batch->walk, batch->frames))
		continue;
	vec_append(frames, batch->frames, batch->walk.count * sizeof(batch->frames[0]));
	return batch->walk.state;
}
