/* Names the addresses outside a piece of code that its instructions refer to. */
#pragma once

#include "daemon/resolver/process/process.h"
#include "isa/x86/disasm.h"

/* Gets an offset from the start of the code. Returns a name for the caller to free, or NULL. */
typedef char *target_namer(void *context, int64_t offset);

void branch_targets_name(struct catalog *catalog, struct code *code, target_namer *name, void *context);

/* The same, for code that lies at code->address in a process. */
void branch_targets_name_live(struct process *process, struct code *code, uint64_t time_ns);

/* That in two steps, for a caller that is decoding the instructions anyway. */
void branch_targets_collect(const struct code *code, const struct decoded *instruction, u64_vec *offsets);
void branch_targets_name_collected(struct process *process, struct code *code, u64_vec *offsets, uint64_t time_ns);
