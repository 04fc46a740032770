/* The resolver's side of the capture of an interpreter's frames (daemon/capture.h). They arrive in struct unwind. */
#pragma once

#include "daemon/resolver/process/process.h"

/* Has the sampler follow a plan for the process's later samples, in a trial with stacks. The plan passes to forked
 * children and ends at an exec. Send it as soon as the interpreter is mapped: a snapshot waits no longer than that. */
void capture_send_plan(const struct process *process, const struct capture_plan *plan);

/* The stamp of the code object that lies at an address now, or 0 if it cannot be read. */
uint32_t capture_read_stamp(const struct process *process, const struct capture_plan *plan, uint64_t code);

/* Why a sample in this state has no frames though its process has a plan, and what would work, as sentences that go
 * on after "because". NULL for any other state. */
const char *capture_obstacle(enum capture_state state);
