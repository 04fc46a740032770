/* stack_copy.h for x86-64. glibc puts a thread's control block (tcbhead_t, in sysdeps/x86_64/nptl/tls.h) right above
 * its stack, and often another readable mapping follows. The main thread's stack has no such block, and is not
 * trimmed. */

#include "daemon/sampler/events/cpu/stack_copy.h"

#define BLOCK_ALIGNMENT 64

/* The block is recognised by its first and third words, which both point to the block itself. A false match would only
 * truncate the stack. */
bool stack_copy_trim(struct sample *sample)
{
	uint64_t start = sample->registers.values[REGISTER_SP] - sample->red_zone_bytes;
	struct {
		uint64_t self, table, self_again;
	} block;
	for (uint64_t offset = sample->red_zone_bytes + -(start + sample->red_zone_bytes) % BLOCK_ALIGNMENT;
	     cursor_peek(sample->stack, offset, &block) == 0; offset += BLOCK_ALIGNMENT) {
		if (block.self == start + offset && block.self_again == block.self && block.table != block.self) {
			sample->stack.left = offset;
			return true;
		}
	}
	return false;
}
