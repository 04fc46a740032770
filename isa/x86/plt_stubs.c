/* Reads the stubs of a procedure linkage table (PLT). Linkers lay these tables out differently, so the slot that a stub
 * uses is taken from its jump instruction and not from its position. */

#include "isa/x86/x86.h"

#define STUB_BYTES 16
#define SHORT_STUB_BYTES 8
#define JUMP_BYTES 6

size_t x86_plt_stub_bytes(struct cursor stubs, uint64_t entry_size)
{
	/* A stub without lazy binding is just the jump and a two-byte nop. Not every linker sets sh_entsize. */
	bool has_nop_after_jump = cursor_skip(&stubs, JUMP_BYTES) == 0 && cursor_accept(&stubs, "\x66\x90");
	return has_nop_after_jump || entry_size == SHORT_STUB_BYTES ? SHORT_STUB_BYTES : STUB_BYTES;
}

/* Advances *stub to its first unconditional jump, which may follow an endbr. Returns false if it has none. */
static bool seek_jump(const struct isa *isa, struct cursor *stub, uint64_t vaddr, struct decoded *ret)
{
	while (isa->decode(*stub, vaddr, ret) == 0) {
		if (ret->flow == FLOW_JUMP)
			return true;
		cursor_skip(stub, ret->length);
		vaddr += ret->length;
	}
	return false;
}

uint64_t x86_64_plt_slot(struct cursor stub, uint64_t vaddr, uint64_t got_vaddr)
{
	struct decoded jump;
	return seek_jump(&isa_x86_64, &stub, vaddr, &jump) ? jump.reference : 0;
}

uint64_t i386_plt_slot(struct cursor stub, uint64_t vaddr, uint64_t got_vaddr)
{
	struct decoded jump;
	uint32_t operand;
	if (!seek_jump(&isa_i386, &stub, vaddr, &jump) || cursor_peek(stub, 2, &operand) < 0)
		return 0;
	if (cursor_accept(&stub, "\xff\x25")) /* jmp *ADDRESS */
		return operand;
	/* jmp *OFFSET(%ebx): position-independent code keeps the address of the global offset table in %ebx. */
	if (cursor_accept(&stub, "\xff\xa3") && got_vaddr)
		return (uint32_t)(got_vaddr + operand);
	return 0;
}
