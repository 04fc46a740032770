/* What the sampler sends the resolver after each sample_record (messages.h) of a trial with stacks. */
#pragma once

#include <stdbool.h>

#include "daemon/capture.h"
#include "isa/registers.h"

/* A sample's chain is the return addresses that lay along the frame pointers when it was taken. It can reach stacks
 * that the copy does not hold, but is garbage where code keeps no frame pointer. On perf it starts at the thread's
 * frame pointer. On bpf only Go has one, which starts at the goroutine's. */
struct chain_start {
	uint64_t fp;
	uint64_t saved_pc,
		saved_return; /* on bpf: the pc that Go last saved for the goroutine, and its return address */
};

/* The chain follows. If capture_has_frames(), a count in 64 bits comes next, and so many of struct captured_frame. The
 * rest is the copy of the thread's stack. */
struct stack_record {
	struct registers registers; /* of user mode */
	uint32_t red_zone_bytes;    /* how far below the stack pointer the copy starts */
	bool is_cut;                /* the copy is as long as the trial allows, so the stack may go on beyond it */
	bool could_copy_red_zone;   /* this copy has no red zone, but the bpf backend would work here, and has it */
	uint8_t chain_length;       /* in words */
	uint8_t capture_state;      /* enum capture_state */
	struct chain_start chain_start;
};
