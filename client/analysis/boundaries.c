#include "client/analysis/boundaries.h"

enum byte_kind {
	UNCLAIMED,
	SAMPLED,
	CLAIMED
};

struct search {
	const Hotasm__Code *code;
	size_t size;
	uint8_t *lengths, *kinds;
	u32_vec starts; /* still to be followed */
	bool has_indirect_jump;
};

/* Decodes at an offset, unless that would run into something that is known to begin inside the instruction. */
static bool decode(const struct search *search, size_t offset, struct decoded *ret)
{
	const Hotasm__Code *code = search->code;
	struct cursor bytes = cursor_of(code->data.data, code->data.len);
	if (offset >= search->size || search->kinds[offset] == CLAIMED || cursor_skip(&bytes, offset) < 0 ||
	    disasm_decode(code->is_32_bit ? DISASM_32_BIT : DISASM_64_BIT, bytes, code->address + offset, ret) < 0)
		return false;
	for (size_t i = offset + 1; i < MIN(offset + ret->length, search->size); i++)
		if (search->kinds[i] != UNCLAIMED)
			return false;
	return true;
}

static bool goes_on(enum flow flow)
{
	return flow != FLOW_JUMP && flow != FLOW_RETURN && flow != FLOW_TRAP;
}

static void follow(struct search *search)
{
	while (search->starts.count > 0) {
		size_t offset = search->starts.items[--search->starts.count];
		for (struct decoded instruction; decode(search, offset, &instruction); offset += instruction.length) {
			search->lengths[offset] = instruction.length;
			memset(search->kinds + offset, CLAIMED, MIN(instruction.length, search->size - offset));
			if (instruction.target && instruction.target - search->code->address < search->size)
				vec_add(&search->starts, (uint32_t)(instruction.target - search->code->address));
			search->has_indirect_jump |= instruction.flow == FLOW_JUMP && !instruction.target;
			if (!goes_on(instruction.flow))
				break;
		}
	}
}

/* How much of a gap that no path was found to can be taken for instructions. */
static size_t code_in_gap(const struct search *search, size_t start, size_t end)
{
	size_t offset = start, padding_end = start;
	enum flow last = FLOW_PADDING;
	for (struct decoded instruction; offset < end && decode(search, offset, &instruction);
	     offset += instruction.length) {
		bool is_padding = instruction.flow == FLOW_PADDING || instruction.flow == FLOW_TRAP;
		if (is_padding && padding_end == offset)
			padding_end += instruction.length;
		if (instruction.flow != FLOW_PADDING)
			last = instruction.flow;
	}
	if (search->code->layout == HOTASM__CODE__LAYOUT__SOLID)
		return offset - start;
	/* A compiler's function has blocks that only a jump table or an exception leads to. */
	if (search->code->layout == HOTASM__CODE__LAYOUT__COMPILED && offset == end &&
	    (search->has_indirect_jump || last == FLOW_CALL || !goes_on(last)))
		return end - start;
	return padding_end == end || search->code->layout == HOTASM__CODE__LAYOUT__COMPILED ? padding_end - start : 0;
}

static void fill_gaps(struct search *search)
{
	for (size_t start = 0, end = 0; start < search->size; start = end + 1) {
		for (end = start; end < search->size && search->kinds[end] == UNCLAIMED;)
			end++;
		size_t code_end = start + code_in_gap(search, start, end);
		for (struct decoded instruction; start < code_end && decode(search, start, &instruction);
		     start += instruction.length)
			search->lengths[start] = instruction.length;
	}
}

uint8_t *boundaries_find(const Hotasm__Code *code, const struct spot *spots, size_t spot_count)
{
	struct search search = { code, MIN(code->size, code->data.len), xcalloc(code->size, 1),
				 xcalloc(code->size, 1) };
	for (size_t i = spot_count; i-- > 0;) {
		search.kinds[spots[i].offset] = SAMPLED;
		vec_add(&search.starts, spots[i].offset);
	}
	follow(&search);
	if (code->layout != HOTASM__CODE__LAYOUT__FRAGMENT)
		vec_add(&search.starts, 0);
	/* The runtime's own marks: entry points, handlers and polls. */
	vec_append(&search.starts, code->comment_offsets, code->n_comment_offsets);
	follow(&search);
	fill_gaps(&search);
	vec_free(&search.starts);
	free(search.kinds);
	return search.lengths;
}
