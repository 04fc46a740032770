#include "client/analysis/code/boundaries.h"

enum byte_kind {
	UNCLAIMED,
	SAMPLED, /* begins an instruction that has not been decoded yet */
	CLAIMED  /* is part of a decoded instruction */
};

struct search {
	const struct profile_code *code;
	size_t size;
	uint8_t *lengths, *kinds;
	u32_vec starts; /* offsets from which control flow is still to be followed */
	bool has_indirect_jump;
};

/* Decodes the instruction at an offset. Fails if it overlaps a sampled address or an instruction found earlier, since
 * the offset is then no true instruction boundary or has been decoded already. */
static bool decode(const struct search *search, size_t offset, struct decoded *ret)
{
	const struct profile_code *code = search->code;
	struct cursor bytes = code->bytes;
	if (offset >= search->size || search->kinds[offset] == CLAIMED)
		return false;
	if (cursor_skip(&bytes, offset) < 0)
		return false;
	if (code->isa->decode(bytes, code->address + offset, ret) < 0)
		return false;
	for (size_t i = offset + 1; i < MIN(offset + ret->length, search->size); i++)
		if (search->kinds[i] != UNCLAIMED)
			return false;
	return true;
}

static bool falls_through(enum flow flow)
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
			if (!falls_through(instruction.flow))
				break;
		}
	}
}

/* A gap is a run of bytes that following the control flow did not reach. Returns how many of its leading bytes to
 * list as instructions, which depends on how likely this kind of code is to hold data. */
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
	/* Compiled functions have blocks that only a jump table or an exception reaches. Take the gap for such a block
	 * if it decodes exactly to its end, and either the function has an indirect jump or the gap ends as a block
	 * does. */
	if (search->code->layout == HOTASM__CODE__LAYOUT__COMPILED && offset == end &&
	    (search->has_indirect_jump || last == FLOW_CALL || !falls_through(last)))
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

uint8_t *boundaries_find(const struct profile_code *code, const struct sampled_address *addresses, size_t address_count)
{
	struct search search = { code, MIN(code->size, code->bytes.left), xcalloc(code->size, 1),
				 xcalloc(code->size, 1) };
	for (size_t i = address_count; i-- > 0;) {
		search.kinds[addresses[i].offset] = SAMPLED;
		vec_add(&search.starts, addresses[i].offset);
	}
	follow(&search);
	if (code->layout != HOTASM__CODE__LAYOUT__FRAGMENT)
		vec_add(&search.starts, 0);
	/* The runtime annotates entry points, exception handlers and safepoint polls, each at an instruction's start.
	 */
	profile_code_annotated_offsets(code, &search.starts);
	follow(&search);
	fill_gaps(&search);
	vec_free(&search.starts);
	free(search.kinds);
	return search.lengths;
}
