#include "client/profile/arena.h"

#include "common/bounds.h"

#define BLOCK_BYTES (64 * KIB)

struct arena {
	ProtobufCAllocator allocator;
	VEC(void *) blocks;
	uint8_t *next;
	size_t left_in_block, allowance;
};

void *arena_allocate(struct arena *arena, size_t size)
{
	size = ALIGN_UP(size + !size, 8);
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

static void *allocate(void *context, size_t size)
{
	struct arena *arena = context;
	if (size > arena->allowance)
		return NULL;
	arena->allowance -= MIN(ALIGN_UP(size + !size, 8), arena->allowance);
	return arena_allocate(arena, size);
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

void arena_empty(struct arena *arena)
{
	vec_foreach(block, &arena->blocks)
		free(*block);
	arena->blocks.count = arena->left_in_block = 0;
}

void arena_free(struct arena *arena)
{
	if (!arena)
		return;
	arena_empty(arena);
	vec_free(&arena->blocks);
	free(arena);
}

ProtobufCAllocator *arena_allocator(struct arena *arena, size_t max_bytes)
{
	arena->allowance = max_bytes;
	return &arena->allocator;
}

size_t arena_allowance(const struct arena *arena)
{
	return arena->allowance;
}

void *arena_adopt(struct arena *arena, void *memory)
{
	return *vec_add(&arena->blocks, memory);
}
