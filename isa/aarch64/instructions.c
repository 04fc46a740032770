/* Decodes where control goes, and the addresses that instructions refer to. No instruction has room for a whole
 * address: adrp gives its page and a later instruction the rest, or a mov gives 16 bits and each movk 16 more. */

#include "isa/aarch64/aarch64.h"
#include "isa/aarch64/memory_access.h"

#define NOP 0xd503201f
#define PAGE_MASK UINT64_C(0xfff) /* adrp's pages have this size, whatever the kernel's have */
/* How far apart adrp and the instruction that completes its address may be. Compilers hoist adrp out of loops. */
#define MAX_PAIR_DISTANCE 32
#define MAX_HOISTED_DISTANCE 256
#define MAX_PLT_STUB_WORDS 8

static bool is_adrp(uint32_t word)
{
	return matches(word, 0x9f000000, 0x90000000);
}

static bool is_wide_mov(uint32_t word)
{
	return matches(word, 0xff800000, 0xd2800000);
}

static bool is_movk(uint32_t word, unsigned number)
{
	return matches(word, 0xff80001f, 0xf2800000 | number);
}

static bool is_literal_load(uint32_t word)
{
	return matches(word, 0x3b000000, 0x18000000);
}

bool aarch64_relative_address(uint32_t word, uint64_t address, uint64_t *ret)
{
	int64_t distance;
	if (matches(word, 0x7c000000, 0x14000000)) /* b, bl */
		distance = signed_field(word, 0, 26) * WORD_BYTES;
	else if (matches(word, 0xff000000, 0x54000000) || matches(word, 0x7e000000, 0x34000000) ||
		 is_literal_load(word))
		distance = signed_field(word, 5, 19) * WORD_BYTES; /* b.cond, cbz, cbnz, ldr */
	else if (matches(word, 0x7e000000, 0x36000000))            /* tbz, tbnz */
		distance = signed_field(word, 5, 14) * WORD_BYTES;
	else if (matches(word, 0x1f000000, 0x10000000)) /* adr, adrp */
		distance = signed_field(word, 5, 19) * 4 + field(word, 29, 2);
	else
		return false;
	*ret = is_adrp(word) ? (address & ~PAGE_MASK) + (uint64_t)distance * (PAGE_MASK + 1)
			     : address + (uint64_t)distance;
	return true;
}

static enum flow flow_of(uint32_t word)
{
	static const enum flow through_register[] = { FLOW_JUMP, FLOW_CALL, FLOW_RETURN, FLOW_TRAP };
	if (matches(word, 0x7c000000, 0x14000000))
		return word >> 31 ? FLOW_CALL : FLOW_JUMP;
	if (matches(word, 0xff000000, 0x54000000))
		return field(word, 1, 3) == 7 ? FLOW_JUMP : FLOW_BRANCH; /* b.al and b.nv always branch */
	if (matches(word, 0x7c000000, 0x34000000))
		return FLOW_BRANCH;
	if (matches(word, 0xfe000000, 0xd6000000))
		return field(word, 23, 1) ? FLOW_TRAP : through_register[field(word, 21, 2)];
	if (matches(word, 0xff000000, 0xd4000000))
		return matches(word, 0xffe0001f, 0xd4000001) ? FLOW_NEXT : FLOW_TRAP; /* svc; or brk, hlt and dcps */
	if (word >> 16 == 0)                                                          /* udf */
		return FLOW_TRAP;
	return word == NOP ? FLOW_PADDING : FLOW_NEXT;
}

static bool is_unallocated(uint32_t word)
{
	unsigned group = field(word, 25, 4);
	return group == 1 || group == 3 || (group == 0 && word >> 31 == 0 && word >> 16 != 0);
}

int aarch64_decode_word(uint32_t word, uint64_t address, struct decoded *ret)
{
	if (address % WORD_BYTES != 0 || is_unallocated(word))
		return -EBADMSG;
	*ret = (struct decoded){ .length = WORD_BYTES, .flow = flow_of(word) };
	uint64_t relative;
	if (is_adrp(word) || !aarch64_relative_address(word, address, &relative))
		return 0;
	if (ret->flow != FLOW_NEXT) {
		ret->target = relative;
		return 0;
	}
	ret->reference = relative;
	ret->is_pc_relative = true;
	struct memory_access access;
	if (is_literal_load(word) && memory_access_decode(word, &access) && access.is_load)
		ret->literal_bytes = (uint8_t)access.bytes;
	return 0;
}

/* What an instruction adds to the page in a register. Returns false if it does not complete such an address. */
static bool page_offset_of(uint32_t word, unsigned page_register, uint64_t *ret)
{
	struct memory_access access;
	if (field(word, 5, 5) != page_register)
		return false;
	if (matches(word, 0xffc00000, 0x91000000)) /* add */
		*ret = field(word, 10, 12);
	else if (matches(word, 0x3b000000, 0x39000000) && memory_access_decode(word, &access))
		*ret = (uint64_t)access.displacement;
	else
		return false;
	return *ret <= PAGE_MASK;
}

static bool overwrites(struct cursor bytes, unsigned number)
{
	struct operands operands;
	return aarch64_operands(bytes, 0, &operands) < 0 || operands.overwrites & register_bit((int)number);
}

/* Puts the bits of each movk at the start of `rest` in their places. */
static uint64_t apply_movks(struct cursor *rest, unsigned number, uint64_t value)
{
	uint32_t word;
	for (int i = 0; i < 3 && cursor_peek(*rest, 0, &word) == 0 && is_movk(word, number); i++) {
		unsigned shift = 16 * field(word, 21, 2);
		value = (value & ~(UINT64_C(0xffff) << shift)) | (uint64_t)field(word, 5, 16) << shift;
		cursor_skip(rest, WORD_BYTES);
	}
	return value;
}

/* The address that an adrp begins, or 0. All that use one adrp's page are after the same symbol, so the first tells. */
static uint64_t complete_page(uint32_t adrp, uint64_t address, struct cursor rest)
{
	unsigned number = field(adrp, 0, 5);
	uint64_t page = 0, offset;
	aarch64_relative_address(adrp, address, &page);
	/* HotSpot reaches further than adrp can by replacing the page's high bits. */
	page = apply_movks(&rest, number, page);
	uint32_t word;
	for (int i = 0; i < MAX_PAIR_DISTANCE && number != SP && cursor_peek(rest, 0, &word) == 0; i++) {
		if (page_offset_of(word, number, &offset))
			return page + offset;
		enum flow flow = flow_of(word);
		if ((flow != FLOW_NEXT && flow != FLOW_PADDING && flow != FLOW_BRANCH) || overwrites(rest, number))
			break;
		cursor_skip(&rest, WORD_BYTES);
	}
	return 0;
}

/* The constant that a mov begins, if it takes more than 32 bits; or 0. */
static uint64_t complete_constant(uint32_t mov, struct cursor rest)
{
	size_t before = rest.left;
	uint64_t value = apply_movks(&rest, field(mov, 0, 5), (uint64_t)field(mov, 5, 16) << 16 * field(mov, 21, 2));
	return rest.left < before && value > UINT32_MAX ? value : 0;
}

int aarch64_decode(struct cursor bytes, uint64_t address, struct decoded *ret)
{
	uint32_t word;
	if (cursor_read(&bytes, &word) < 0 || aarch64_decode_word(word, address, ret) < 0)
		return -EBADMSG;
	if (is_adrp(word)) {
		ret->reference = complete_page(word, address, bytes);
		ret->is_pc_relative = ret->reference != 0;
	} else if (is_wide_mov(word)) {
		ret->reference = complete_constant(word, bytes);
	}
	return 0;
}

static struct cursor code_from(struct cursor code, size_t offset)
{
	return cursor_skip(&code, offset) < 0 ? cursor_of(NULL, 0) : code;
}

/* Whether the nearest instruction before an offset that sets a register is an adrp. */
static bool holds_page(struct cursor code, size_t offset, unsigned number)
{
	uint32_t word;
	for (size_t back = WORD_BYTES; back <= MIN(offset, (size_t)MAX_HOISTED_DISTANCE * WORD_BYTES);
	     back += WORD_BYTES)
		if (cursor_peek(code, offset - back, &word) == 0 && overwrites(code_from(code, offset - back), number))
			return is_adrp(word);
	return false;
}

bool aarch64_has_piece_of_address(struct cursor code, uint64_t address, size_t offset)
{
	uint32_t word;
	uint64_t unused;
	if (cursor_peek(code, offset, &word) < 0)
		return false;
	if (page_offset_of(word, field(word, 5, 5), &unused))
		return field(word, 5, 5) != SP && holds_page(code, offset, field(word, 5, 5));

	unsigned number = field(word, 0, 5);
	for (int i = 0; i < 3 && is_movk(word, number); i++) {
		offset -= WORD_BYTES;
		if (cursor_peek(code, offset, &word) < 0)
			return false;
	}
	if (!is_wide_mov(word) || field(word, 0, 5) != number)
		return false;
	uint64_t value = complete_constant(word, code_from(code, offset + WORD_BYTES));
	return value != 0 && value >> 48 == 0 && value % WORD_BYTES == 0;
}

void aarch64_find_call_targets(struct cursor code, uint64_t vaddr, uint64_t start, uint64_t end, u64_vec *targets)
{
	uint64_t skipped = -vaddr % WORD_BYTES, target;
	code = code_from(code, skipped);
	vaddr += skipped;
	for (uint32_t word; cursor_read(&code, &word) == 0; vaddr += WORD_BYTES)
		if (matches(word, 0xfc000000, 0x94000000) && aarch64_relative_address(word, vaddr, &target) &&
		    target >= start && target < end)
			vec_add(targets, target);
}

/* A stub reaches to its jump and the padding after that. BTI and PAC make stubs longer, whatever sh_entsize says. */
size_t aarch64_plt_stub_bytes(struct cursor stubs, uint64_t entry_size)
{
	size_t size = 0;
	bool has_jumped = false;
	for (uint32_t word; size < (size_t)MAX_PLT_STUB_WORDS * WORD_BYTES && cursor_read(&stubs, &word) == 0;) {
		enum flow flow = flow_of(word);
		if (has_jumped && flow != FLOW_PADDING && flow != FLOW_TRAP)
			break;
		has_jumped |= flow == FLOW_JUMP;
		size += WORD_BYTES;
	}
	return MAX(size, WORD_BYTES);
}

uint64_t aarch64_plt_slot(struct cursor stub, uint64_t vaddr, uint64_t got_vaddr)
{
	for (uint32_t word; cursor_read(&stub, &word) == 0; vaddr += WORD_BYTES)
		if (is_adrp(word))
			return complete_page(word, vaddr, stub);
	return 0;
}
