/* Names the branch targets of a piece of code: the addresses outside it that its instructions call, jump to or refer
 * to. A listing shows these names beside the instructions. The client has no symbols, so they are stored in the
 * profile. */
#pragma once

#include "daemon/resolver/process/process.h"
#include "isa/isa.h"

/* Names the address that lies `offset` bytes from the start of the code. Returns a name for the caller to free, or
 * NULL. */
typedef char *target_namer(void *context, int64_t offset);

/* Decodes code->data and fills code->branch_targets with the names that `name` gives. */
void branch_targets_name(struct catalog *catalog, struct code *code, target_namer *name, void *context);

/* Names the targets of code that lies at code->address in a process, by asking the runtimes what was there at time_ns.
 */
void branch_targets_name_live(struct process *process, struct code *code, uint64_t time_ns);

/* branch_targets_name_live() in two steps, for a caller that decodes the instructions anyway: collect each
 * instruction's target in `offsets`, and then name them all. */
void branch_targets_collect(const struct code *code, const struct decoded *instruction, u64_vec *offsets);
void branch_targets_name_collected(struct process *process, struct code *code, u64_vec *offsets, uint64_t time_ns);
