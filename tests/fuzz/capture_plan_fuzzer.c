/* The input is a byte that says how much arrives at once, and then what a resolver sends back along its socket. Each
 * plan in that which passes root's check is followed, with the whole input as the target's memory. */
#include "tests/fuzz/fuzz.h"

#include "daemon/capture_walk.h"
#include "daemon/sampler/events/capture_check.h"
#include "daemon/sampler/resolvers/signal_reader.h"

struct memory {
	struct cursor bytes; /* at FUZZ_BASE */
	unsigned reads, faults;
};

CAPTURE_INLINE long capture_read(void *memory, void *buffer, __u32 size, __u64 address)
{
	struct memory *target = memory;
	struct cursor bytes = target->bytes;
	assert(size > 0 && size <= MAX_CAPTURE_CODE_BYTES);
	target->reads++;
	if (cursor_skip(&bytes, address - FUZZ_BASE) == 0 && cursor_copy(&bytes, buffer, size) == 0)
		return 0;
	target->faults++;
	return -EFAULT;
}

/* A plan that reached past what it reads would see what the buffer held before. */
static void follow(const struct capture_plan *plan, struct cursor bytes, int filling, struct captured_frame *frames)
{
	struct memory memory = { bytes };
	struct capture_walk walk = { *plan };
	capture_begin(&memory, &walk, FUZZ_BASE);
	do
		memset(&walk.buffer, filling, sizeof(walk.buffer));
	while (capture_step(&memory, &walk, frames));
	assert(capture_has_frames(walk.state) && walk.count <= MAX_CAPTURED_FRAMES);
	assert(memory.reads <= 6 + 9 * walk.count && memory.faults <= MAX_CAPTURE_FAULTS + 1);
}

static void check_plan(const struct capture_plan *plan, struct cursor bytes)
{
	size_t size = MAX_CAPTURED_FRAMES * sizeof(struct captured_frame);
	_cleanup_free_ struct captured_frame *first = xcalloc(1, size), *second = xcalloc(1, size);
	assert(plan->key_address <= INT64_MAX);
	follow(plan, bytes, 0, first);
	follow(plan, bytes, UINT8_MAX, second);
	assert(memcmp(first, second, size) == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct cursor input = cursor_of(data, size), piece;
	struct signal_reader reader = { 0 };
	uint8_t step;
	if (cursor_read(&input, &step) < 0)
		return 0;
	while (input.left > 0 && cursor_take(&input, MIN(input.left, step + 1U), &piece) == 0) {
		for (int signal; (signal = signal_reader_next(&reader, &piece)) >= 0;)
			if (signal == SIGNAL_PLAN && capture_plan_is_valid(&reader.message.plan))
				check_plan(&reader.message.plan, cursor_of(data, size));
		assert(piece.left == 0);
	}
	return 0;
}
