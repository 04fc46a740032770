/* Searches machine code for direct calls by their opcode alone. That is some fifty times faster than decoding, but also
 * finds bytes that merely look like a call, so a target counts only together with other evidence. */
#pragma once

#include "common/cursor.h"

/* Appends each address in [start, end) that `code`, which lies at vaddr, seems to call. */
void call_targets_find(struct cursor code, uint64_t vaddr, uint64_t start, uint64_t end, u64_vec *targets);
