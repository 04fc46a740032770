/* Memory that the sampler shares with one resolver, for the samples that have a stack. Such a sample is then copied
 * once, and the socket carries only its place.
 *
 * The resolver can only read the area. In a page of its own it counts the samples that it has handled, which frees
 * their room. That count is only ever compared, so a false one costs the resolver its own samples and nothing else. */
#pragma once

#include "daemon/sampler/send_queue.h"

struct stack_area;

/* Makes an area, and queues the record that hands it to the resolver. Its pages take memory only once they are used. */
int stack_area_new(struct send_queue *queue, struct stack_area **ret);
void stack_area_free(struct stack_area *area);

/* Copies a sample's record and its stack to the area, and queues their place. Returns -ENOBUFS if the resolver is too
 * far behind. */
int stack_area_add(struct stack_area *area, struct cursor record, struct cursor stack);

/* The memory that its pages take, whichever side has touched them. */
uint64_t stack_area_memory_bytes(const struct stack_area *area);
