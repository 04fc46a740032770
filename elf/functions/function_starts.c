#include "elf/functions/function_starts.h"

#include "common/bounds.h"

#define BLOCK_BYTES ((uint64_t)64 * KIB)
/* A block is decoded with this much of the code on each side, for the functions that cross its edges. */
#define MARGIN_BYTES ((uint64_t)32 * KIB)
/* How far from a block its callers are looked for. */
#define CALLER_REACH_BYTES ((uint64_t)2 * MIB)
/* A block takes about 5 ms. */
#define FEW_BLOCKS 8

/* What decoding from low addresses to high ones has learned about the current function. */
struct sweep {
	const u64_vec *called;
	uint64_t end;
	uint64_t furthest_jump;
	bool has_indirect_jump; /* so any of the code that follows may be its own */
	enum flow last;         /* of the last instruction that was not padding */
};

static void clear_vectors(struct map *vectors)
{
	for (size_t i = 0; i < vectors->capacity; i++) {
		_cleanup_free_ u64_vec *vector = (u64_vec *)vectors->slots[i].value;
		if (vector)
			vec_free(vector);
	}
	map_clear(vectors);
}

void function_starts_clear(struct function_starts *cache)
{
	clear_vectors(&cache->called);
	clear_vectors(&cache->starts);
	vec_free(&cache->eh_frame.functions);
}

bool function_starts_is_cheap(const struct function_starts *cache, uint64_t vaddr)
{
	return cache->called.count < FEW_BLOCKS || map_get(&cache->called, vaddr / BLOCK_BYTES * BLOCK_BYTES, 0);
}

static struct vaddr_range around_block(uint64_t block, uint64_t margin)
{
	return (struct vaddr_range){ block - MIN(block, margin), block + BLOCK_BYTES + margin };
}

static struct cursor bytes_of(const struct elf_file *file, struct vaddr_range range)
{
	struct cursor bytes = elf_file_bytes_at(file, range.start);
	return cursor_of(bytes.at, range.start < range.end ? MIN(bytes.left, range.end - range.start) : 0);
}

static const u64_vec *called_in(struct function_starts *cache, const struct elf_file *file, uint64_t block)
{
	u64_vec *called = map_get_pointer(&cache->called, block, 0);
	if (called)
		return called;
	called = xcalloc(1, sizeof(*called));
	map_put_pointer(&cache->called, block, 0, called);
	struct vaddr_range wanted = around_block(block, MARGIN_BYTES), reach = around_block(block, CALLER_REACH_BYTES);
	vec_foreach(segment, &file->segments) {
		if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X))
			continue;
		struct vaddr_range part = { MAX(reach.start, segment->p_vaddr), reach.end };
		if (part.start - segment->p_vaddr >= segment->p_filesz)
			continue;
		struct cursor code = bytes_of(file, part);
		file->isa->find_call_targets(code, part.start, wanted.start, wanted.end, called);
		if (code.left > 0)
			reach.start = part.start + code.left; /* segments may overlap in a hostile file */
	}
	vec_sort(called, compare_u64);
	return called;
}

static bool is_called(const struct sweep *sweep, uint64_t vaddr)
{
	size_t index = vec_partition_point(sweep->called, *it < vaddr);
	return index < sweep->called->count && sweep->called->items[index] == vaddr;
}

static bool is_dead_end(enum flow flow)
{
	return flow == FLOW_JUMP || flow == FLOW_RETURN || flow == FLOW_TRAP;
}

static bool is_start(const struct sweep *sweep, uint64_t vaddr)
{
	/* A function can end with a call that never returns. */
	if (sweep->last == FLOW_CALL)
		return is_called(sweep, vaddr);
	if (!is_dead_end(sweep->last))
		return false;
	return is_called(sweep, vaddr) || (sweep->furthest_jump < vaddr && !sweep->has_indirect_jump);
}

static void follow(struct sweep *sweep, const struct decoded *instruction)
{
	sweep->last = instruction->flow;
	if (instruction->flow != FLOW_JUMP && instruction->flow != FLOW_BRANCH)
		return;
	/* A jump through a fixed slot is a tail call. Any other indirect one may go through a table of cases. */
	if (!instruction->target)
		sweep->has_indirect_jump |= !instruction->reference;
	else if (instruction->target < sweep->end && !is_called(sweep, instruction->target))
		sweep->furthest_jump = MAX(sweep->furthest_jump, instruction->target);
}

static void find_starts(struct sweep *sweep, const struct elf_file *file, uint64_t vaddr, u64_vec *starts)
{
	struct cursor bytes = bytes_of(file, (struct vaddr_range){ vaddr, sweep->end });
	for (uint8_t first; cursor_peek(bytes, 0, &first) == 0;) {
		/* Some linkers pad with zeroes, which would decode as instructions. */
		struct decoded instruction = { .length = 1, .flow = FLOW_PADDING };
		bool is_zero_fill = first == 0 && is_dead_end(sweep->last) && !file->isa->instruction_bytes;
		if (!is_zero_fill && file->isa->decode(bytes, vaddr, &instruction) < 0)
			instruction = (struct decoded){ .length = 1, .flow = FLOW_TRAP };
		bool is_filler = instruction.flow == FLOW_PADDING || instruction.flow == FLOW_TRAP;
		if (is_start(sweep, vaddr) && (!is_filler || is_called(sweep, vaddr))) {
			vec_add(starts, vaddr);
			*sweep = (struct sweep){ .called = sweep->called, .end = sweep->end, .last = FLOW_NEXT };
		}
		if (instruction.flow != FLOW_PADDING)
			follow(sweep, &instruction);
		vaddr += instruction.length;
		cursor_skip(&bytes, instruction.length);
	}
}

bool function_starts_narrow(struct function_starts *cache, const struct elf_file *file, uint64_t vaddr,
			    struct vaddr_range *gap)
{
	uint64_t block = vaddr / BLOCK_BYTES * BLOCK_BYTES;
	struct vaddr_range decoded = around_block(block, MARGIN_BYTES);
	bool starts_with_gap = gap->start >= decoded.start;
	u64_vec *starts = map_get_pointer(&cache->starts, block, gap->start);
	if (!starts) {
		starts = xcalloc(1, sizeof(*starts));
		map_put_pointer(&cache->starts, block, gap->start, starts);
		/* In the middle of unknown code, only a call can tell the first start. */
		struct sweep sweep = { .called = called_in(cache, file, block),
				       .end = MIN(gap->end, decoded.end),
				       .has_indirect_jump = !starts_with_gap,
				       .last = starts_with_gap ? FLOW_RETURN : FLOW_NEXT };
		find_starts(&sweep, file, MAX(gap->start, decoded.start), starts);
	}
	size_t below = vec_partition_point(starts, *it <= vaddr);
	if (below < starts->count)
		gap->end = starts->items[below];
	else if (gap->end > decoded.end)
		gap->end = block + BLOCK_BYTES;
	if (below > 0)
		gap->start = starts->items[below - 1];
	else if (!starts_with_gap)
		gap->start = block;
	return below > 0;
}
