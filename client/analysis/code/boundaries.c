#include "client/analysis/code/boundaries.h"

enum byte_kind {
	UNCLAIMED,
	SAMPLED, /* begins an instruction that has not been decoded yet */
	CLAIMED  /* is part of a decoded instruction, or of a literal that one loads */
};

struct search {
	const struct profile_code *code;
	Hotasm__Code__Layout layout; /* of a window of cold code, that of the whole */
	bool starts_at_entry;        /* so its first byte is known to begin an instruction */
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

/* A literal pool lies among the instructions, and its words would decode. */
static void claim_literal(struct search *search, const struct decoded *instruction)
{
	uint64_t start = instruction->reference - search->code->address;
	for (uint64_t i = start; i < search->size && i - start < instruction->literal_bytes; i++)
		if (search->kinds[i] == UNCLAIMED)
			search->kinds[i] = CLAIMED;
}

static void follow(struct search *search)
{
	while (search->starts.count > 0) {
		size_t offset = search->starts.items[--search->starts.count];
		for (struct decoded instruction; decode(search, offset, &instruction); offset += instruction.length) {
			search->lengths[offset] = instruction.length;
			memset(search->kinds + offset, CLAIMED, MIN(instruction.length, search->size - offset));
			claim_literal(search, &instruction);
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
	if (search->layout == HOTASM__CODE__LAYOUT__SOLID)
		return offset - start;
	/* Compiled functions have blocks that only a jump table or an exception reaches. Take the gap for such a block
	 * if it decodes exactly to its end, and either the function has an indirect jump or the gap ends as a block
	 * does. */
	if (search->layout == HOTASM__CODE__LAYOUT__COMPILED && offset == end &&
	    (search->has_indirect_jump || last == FLOW_CALL || !falls_through(last)))
		return end - start;
	return padding_end == end || search->layout == HOTASM__CODE__LAYOUT__COMPILED ? padding_end - start : 0;
}

/* Where the gap that begins at an offset ends, once the literals of its own instructions are left out. */
static size_t find_gap_end(struct search *search, size_t offset)
{
	struct decoded instruction;
	for (; offset < search->size && search->kinds[offset] == UNCLAIMED; offset++)
		if (search->code->isa->instruction_bytes && search->layout != HOTASM__CODE__LAYOUT__FRAGMENT &&
		    decode(search, offset, &instruction) && instruction.reference > search->code->address + offset)
			claim_literal(search, &instruction);
	return offset;
}

static void fill_gaps(struct search *search)
{
	for (size_t start = 0, end = 0; start < search->size; start = end + 1) {
		end = find_gap_end(search, start);
		if (start == 0 && search->code->whole && !search->starts_at_entry)
			continue;
		size_t code_end = start + code_in_gap(search, start, end);
		for (struct decoded instruction; start < code_end && decode(search, start, &instruction);
		     start += instruction.length)
			search->lengths[start] = instruction.length;
	}
}

/* Finds where instructions begin in a window that was cut at an arbitrary byte. One of them begins within the length of
 * the longest. So the bytes are decoded from each of those offsets, and where all the readings that reach the first
 * sample have met, an instruction begins whichever of them is true. */
static uint32_t find_first_instruction(const struct profile_code *code, uint32_t first_sample)
{
	/* For each offset, how many readings that began at or before it pass through it. */
	_cleanup_free_ uint8_t *readings = xcalloc(first_sample + 1UL, 1), *lengths = xcalloc(first_sample + 1UL, 1);
	if (first_sample < MAX_INSTRUCTION_BYTES || first_sample > code->bytes.left)
		return first_sample;
	memset(readings, 1, MAX_INSTRUCTION_BYTES);
	for (uint32_t offset = 0; offset < first_sample; offset++) {
		struct decoded instruction;
		struct cursor bytes = cursor_of(code->bytes.at + offset, first_sample - offset);
		if (readings[offset] > 0 && code->isa->decode(bytes, code->address + offset, &instruction) >= 0) {
			lengths[offset] = instruction.length;
			readings[offset + instruction.length] += readings[offset];
		}
	}
	uint32_t first = first_sample;
	for (uint32_t offset = first_sample; offset-- > 0;)
		if (lengths[offset] > 0 && offset + lengths[offset] == first &&
		    readings[offset] == readings[first_sample])
			first = offset;
	return first;
}

uint8_t *boundaries_find(const struct profile_code *code, const struct sampled_address *addresses, size_t address_count)
{
	Hotasm__Code__Layout layout = code->whole ? code->whole->layout : code->layout;
	bool is_first_part = !code->whole || profile_code_window_start(code) == 0;
	struct search search = { code,
				 layout,
				 is_first_part && layout != HOTASM__CODE__LAYOUT__FRAGMENT,
				 MIN(code->size, code->bytes.left),
				 xcalloc(code->size, 1),
				 xcalloc(code->size, 1) };
	for (size_t i = address_count; i-- > 0;) {
		search.kinds[addresses[i].offset] = SAMPLED;
		vec_add(&search.starts, addresses[i].offset);
	}
	follow(&search);
	bool holds_no_data = layout == HOTASM__CODE__LAYOUT__SOLID || layout == HOTASM__CODE__LAYOUT__COMPILED;
	if (search.starts_at_entry)
		vec_add(&search.starts, 0);
	else if (holds_no_data && address_count > 0)
		vec_add(&search.starts, find_first_instruction(code, addresses[0].offset));
	/* The runtime annotates entry points, exception handlers and safepoint polls, each at an instruction's start.
	 */
	profile_code_annotated_offsets(code, &search.starts);
	follow(&search);
	fill_gaps(&search);
	vec_free(&search.starts);
	free(search.kinds);
	return search.lengths;
}
