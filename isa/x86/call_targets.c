#include "isa/x86/x86.h"

#define CALL_OPCODE 0xe8

void x86_find_call_targets(struct cursor code, uint64_t vaddr, uint64_t start, uint64_t end, u64_vec *targets)
{
	uint64_t code_end = vaddr + code.left;
	for (struct cursor skipped; cursor_until(&code, (char)CALL_OPCODE, &skipped) == 0;) {
		int32_t distance;
		/* A call to the next instruction only reads the pc. */
		if (cursor_peek(code, 0, &distance) < 0 || distance == 0)
			continue;
		uint64_t target = code_end - code.left + sizeof(distance) + (uint64_t)distance;
		if (target >= start && target < end)
			vec_add(targets, target);
	}
}
