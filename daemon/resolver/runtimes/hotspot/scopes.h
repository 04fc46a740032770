/* What a compiled method records about the Java code behind its instructions. */
#pragma once

#include "daemon/resolver/runtimes/hotspot/blob.h"

/* The innermost frame of the instruction at an offset in the code, or 0. */
uint32_t scopes_frame_at(struct vm *vm, struct blob *blob, uint64_t offset);

/* Whether there is a record for exactly this offset, as there is after a call and at a safepoint. */
bool scopes_has_record(struct vm *vm, struct blob *blob, uint64_t offset);

/* Fills in the lines of the blob's code. Those take the place of scopes_frame_at(), which then gives no frame. */
void scopes_add_lines(struct vm *vm, struct blob *blob, struct code *code);

void scopes_free(struct scopes *scopes);
