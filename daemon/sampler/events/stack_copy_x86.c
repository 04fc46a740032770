#include "daemon/sampler/events/stack_copy.h"

#define BLOCK_ALIGNMENT 64

/* glibc puts a thread's control block right above its stack, and often another readable mapping follows. The block
 * points to itself twice. Taking something else for it would only truncate the stack. */
bool stack_copy_trim(struct sample *sample)
{
	uint64_t start = sample->registers.values[REGISTER_SP];
	struct {
		uint64_t self, table, self_again;
	} block;
	for (uint64_t offset = -start % BLOCK_ALIGNMENT; cursor_peek(sample->stack, offset, &block) == 0;
	     offset += BLOCK_ALIGNMENT) {
		if (block.self == start + offset && block.self_again == block.self && block.table != block.self) {
			sample->stack.left = offset;
			return true;
		}
	}
	return false;
}
