/* What the sampler sends the resolver after each sample_record (messages.h) of a trial with stacks. */
#pragma once

#include <stdbool.h>

#include "isa/registers.h"

/* The copy of the thread's stack follows. */
struct stack_record {
	struct registers registers; /* of user mode */
	uint32_t red_zone_bytes;    /* how far below the stack pointer the copy starts */
	bool is_cut;                /* the copy is as long as the trial allows, so the stack may go on beyond it */
	bool could_copy_red_zone;   /* this copy has no red zone, but the bpf backend would work here, and has it */
};
