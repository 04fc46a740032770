/* Memory that is freed all at once, with a cap: a small message can ask protobuf-c for a great deal. */
#pragma once

#include <protobuf-c/protobuf-c.h>

#include "common/base.h"

struct arena *arena_new(void);
void arena_free(struct arena *arena);

/* An allocator that fails once the arena has given out another max_bytes. */
ProtobufCAllocator *arena_allocator(struct arena *arena, size_t max_bytes);

/* Takes over memory from malloc(), and returns it. */
void *arena_adopt(struct arena *arena, void *memory);
