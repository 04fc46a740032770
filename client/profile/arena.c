#include "client/profile/arena.h"

#include "common/bounds.h"

#define BLOCK_BYTES (64 * KIB)

struct arena {
	ProtobufCAllocator allocator;
	VEC(void *) blocks;
	uint8_t *next;
	size_t left_in_block, allowance;
};

static void *allocate(void *context, size_t size)
{
	struct arena *arena = context;
	if (size > arena->allowance)
		return NULL;
	size = ALIGN_UP(size + !size, 8);
	arena->allowance -= MIN(size, arena->allowance);
	if (size > BLOCK_BYTES / 4)
		return arena_adopt(arena, xreallocarray(NULL, size, 1));
	if (size > arena->left_in_block) {
		arena->next = arena_adopt(arena, xreallocarray(NULL, BLOCK_BYTES, 1));
		arena->left_in_block = BLOCK_BYTES;
	}
	arena->left_in_block -= size;
	arena->next += size;
	return arena->next - size;
}

/* protobuf-c's free function. Memory is released only by arena_free(). */
static void keep(void *context, void *memory)
{
}

struct arena *arena_new(void)
{
	struct arena *arena = xcalloc(1, sizeof(*arena));
	arena->allocator = (ProtobufCAllocator){ allocate, keep, arena };
	return arena;
}

void arena_free(struct arena *arena)
{
	if (!arena)
		return;
	vec_foreach(block, &arena->blocks)
		free(*block);
	vec_free(&arena->blocks);
	free(arena);
}

ProtobufCAllocator *arena_allocator(struct arena *arena, size_t max_bytes)
{
	arena->allowance = max_bytes;
	return &arena->allocator;
}

void *arena_adopt(struct arena *arena, void *memory)
{
	return *vec_add(&arena->blocks, memory);
}
