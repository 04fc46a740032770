/* stack_copy.h for aarch64. glibc puts a thread's struct pthread (nptl/descr.h) right above its stack, and often
 * another readable mapping follows. The main thread's stack has no such block, and is not trimmed. */

#include "daemon/sampler/events/cpu/stack_copy.h"

#define BLOCK_ALIGNMENT 32
#define ROBUST_LIST_OFFSET 216 /* of robust_prev, which robust_head follows */
#define FUTEX_OFFSET (-32)

/* The block is recognised by its empty list of robust mutexes. A false match would only truncate the stack. */
bool stack_copy_trim(struct sample *sample)
{
	uint64_t start = sample->registers.values[REGISTER_SP];
	struct {
		uint64_t previous, head;
		int64_t futex_offset;
	} list;
	for (uint64_t offset = -start % BLOCK_ALIGNMENT;
	     cursor_peek(sample->stack, offset + ROBUST_LIST_OFFSET, &list) == 0; offset += BLOCK_ALIGNMENT) {
		uint64_t head = start + offset + ROBUST_LIST_OFFSET + sizeof(list.previous);
		if (list.futex_offset == FUTEX_OFFSET && list.head == head && list.previous == head) {
			sample->stack.left = offset;
			return true;
		}
	}
	return false;
}
