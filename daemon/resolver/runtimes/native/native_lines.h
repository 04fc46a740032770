/* Gives native code its source lines, inline frames and variables. Opening a large program's DWARF is slow, so it is
 * not done while a sample is resolved: the code is queued, and the resolver works through the queue in small steps. */
#pragma once

#include "daemon/resolver/process/process.h"

void native_lines_queue(struct resolver_context *context, struct image *image, struct code *code);

/* For code that has samples of its own, and so has bytes: its operands are to be named after their variables. */
void native_lines_queue_variables(struct resolver_context *context, struct image *image, struct code *code);

/* Does the work for one queued piece of code. Returns false if the queue is empty. */
bool native_lines_read_next(struct resolver_context *context);
