/* An arena: memory that is freed all at once. It is also a protobuf-c allocator with a cap, because a small crafted
 * message can make the decoder allocate many times its own size. */
#pragma once

#include <protobuf-c/protobuf-c.h>

#include "common/base.h"

struct arena *arena_new(void);
void arena_free(struct arena *arena);
DEFINE_CLEANUP(struct arena *, arena_free)

/* Frees all that the arena has given out. It still counts towards the allocator's cap. */
void arena_empty(struct arena *arena);

/* Memory that is not zeroed, and does not count towards the allocator's cap. */
void *arena_allocate(struct arena *arena, size_t size);

/* An allocator that fails once the arena has given out another max_bytes. */
ProtobufCAllocator *arena_allocator(struct arena *arena, size_t max_bytes);

/* How much more the allocator may give out. */
size_t arena_allowance(const struct arena *arena);

/* Takes over memory from malloc(), and returns it. */
void *arena_adopt(struct arena *arena, void *memory);
