/* Gives native code its source lines and inline frames. Opening a large program's DWARF is slow, so it is not done
 * while a sample is resolved: the code is queued, and the resolver works through the queue in small steps. */
#pragma once

#include "daemon/resolver/process/process.h"

void native_lines_queue(struct resolver_context *context, struct image *image, struct code *code);

/* Reads the lines of one queued piece of code. Returns false if the queue is empty. */
bool native_lines_read_next(struct resolver_context *context);
