/* An arena: memory that is freed all at once. It is also a protobuf-c allocator with a cap, because a small crafted
 * message can make the decoder allocate many times its own size. */
#pragma once

#include <protobuf-c/protobuf-c.h>

#include "common/base.h"

struct arena *arena_new(void);
void arena_free(struct arena *arena);

/* An allocator that fails once the arena has given out another max_bytes. */
ProtobufCAllocator *arena_allocator(struct arena *arena, size_t max_bytes);

/* Takes over memory from malloc(), and returns it. */
void *arena_adopt(struct arena *arena, void *memory);
