/* Gives a piece of V8's code its row in the catalog, with its instructions, lines and inlined functions. Lines are
 * worked out for each sampled instruction, and for all of them once the code is warm (see runtimes/warmth.h). */
#pragma once

#include "daemon/resolver/runtimes/v8/code.h"

/* The location at an offset into the code of a place, which v8_code_find() has just given. In bytecode the offset may
 * be -1. `is_sample` says that the instruction itself was sampled, and so needs its bytes. */
uint32_t v8_code_rows_locate(struct v8_isolates *isolates, struct v8_isolate *isolate, const struct v8_place *place,
			     int32_t offset, bool is_sample);
