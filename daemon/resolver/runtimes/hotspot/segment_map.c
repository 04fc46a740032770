#include "daemon/resolver/runtimes/hotspot/segment_map.h"

#include "common/os/clock.h"

#define FREE_SEGMENT 0xff
#define PIECE_SEGMENTS 2048

struct piece {
	uint64_t read_ns;
	uint8_t bytes[PIECE_SEGMENTS];
};

struct search {
	struct segment_maps *maps;
	const struct process *process;
	const struct code_heap *heap;
	uint64_t since_ns, oldest_ns;
	const struct piece *piece; /* the last that was used, or NULL */
	uint64_t piece_number;
};

static const struct piece *find_piece(const struct search *search, uint64_t number)
{
	uint64_t address = search->heap->segmap + number * PIECE_SEGMENTS;
	struct piece *piece = map_get_pointer(&search->maps->pieces, address, 0);
	if (piece && piece->read_ns >= search->since_ns)
		return piece;
	if (!piece) {
		piece = xcalloc(1, sizeof(*piece));
		map_put_pointer(&search->maps->pieces, address, 0, piece);
	}
	piece->read_ns = now_ns();
	size_t size = process_read_some(search->process, address, piece->bytes, sizeof(piece->bytes));
	memset(piece->bytes + size, FREE_SEGMENT, sizeof(piece->bytes) - size);
	return piece;
}

static uint8_t byte_at(struct search *search, uint64_t segment)
{
	if (!search->piece || search->piece_number != segment / PIECE_SEGMENTS) {
		search->piece_number = segment / PIECE_SEGMENTS;
		search->piece = find_piece(search, search->piece_number);
		search->oldest_ns = MIN(search->oldest_ns, search->piece->read_ns);
	}
	return search->piece->bytes[segment % PIECE_SEGMENTS];
}

bool segment_maps_find(struct segment_maps *maps, struct vm *vm, uint64_t address, uint64_t since_ns,
		       uint64_t max_bytes, struct heap_block *ret)
{
	const struct code_heap *heap = vm_heap_of(vm, address);
	if (!heap)
		return false;
	struct search search = { maps, vm->process, heap, since_ns, UINT64_MAX };
	unsigned shift = heap->log2_segment_size;
	uint64_t first = (address - heap->low) >> shift, end = first + 1;
	uint64_t lowest = first - MIN(first, MAX_BLOB_BYTES >> shift);
	for (uint8_t back; (back = byte_at(&search, first)) != 0; first -= back)
		if (back == FREE_SEGMENT || back > first - lowest)
			return false;
	for (; (end - first) << shift < max_bytes; end++) {
		uint8_t back = byte_at(&search, end);
		if (back == 0 || back == FREE_SEGMENT)
			break;
	}
	*ret = (struct heap_block){ heap->low + (first << shift), heap->low + (end << shift), search.oldest_ns };
	return true;
}

void segment_maps_clear(struct segment_maps *maps)
{
	for (size_t i = 0; i < maps->pieces.capacity; i++)
		free((void *)(uintptr_t)maps->pieces.slots[i].value);
	map_clear(&maps->pieces);
}
