/* The state of a stack walk, and the steps that the runtimes' unwinders share. The loop is in unwind_stack.c. */
#pragma once

#include "daemon/resolver/runtimes/runtime.h"
#include "daemon/stack_record.h"
#include "elf/dwarf_expression.h"

/* The last frame of a stack that is not whole, and the code of its caveat. */
#define TRUNCATED_NAME "[truncated]"
#define TRUNCATION_CODE "truncated-stacks"

#define UNKNOWN_FRAME_END UINT64_MAX

/* Why a stack is not whole. truncation.c words each for the user. */
enum truncation {
	TRUNCATION_BAD_FRAME,     /* the frame leads to no valid caller */
	TRUNCATION_NO_TABLE,      /* nothing describes the frame */
	TRUNCATION_STACK_SWITCH,  /* the callers are on another stack */
	TRUNCATION_LOST_REGISTER, /* the frame is found through a register whose value is not known */
	TRUNCATION_CODE_REPLACED, /* a JIT compiler may have freed the code before it was read */
	TRUNCATION_DEPTH,         /* the limit "frames" */
	TRUNCATION_SKID,          /* see skid.h */
	/* An unwinder need not report the rest, which follow from missed_address. */
	TRUNCATION_COPY,
	TRUNCATION_ABSENT_PAGE,
	TRUNCATION_RED_ZONE,
	TRUNCATION_NO_COPY,
};

struct unwind {
	struct process *process;
	uint64_t time_ns;
	struct registers registers; /* the current frame's; each step replaces them with its caller's */
	uint64_t stack_start;       /* the address in the target at which `stack` was copied */
	struct cursor stack;
	bool is_interrupted; /* the frame's pc is that of its next instruction, rather than a return address */
	bool is_sampled;     /* and that instruction is the one that the sample is charged to */
	bool is_sp_rough;    /* the stack pointer is only a lower bound; see unwind_return_roughly() */
	struct chain_start chain_start;
	struct cursor chain; /* return addresses; see struct chain_start */
	enum capture_state capture_state;
	struct cursor captured; /* an interpreter's frames, innermost first, each a struct captured_frame */
	u32_vec *locations;     /* innermost first */
	u64_vec *frame_ends;    /* the CFA of each location's frame; NULL unless there are captured frames */
	uint8_t runtime;        /* the row of the runtime that is being asked about the current frame */
	bool has_prefetched_steps;
	enum truncation truncation;
	uint64_t *missed_address; /* of the first word that the latest step needed and the copy lacks, or 0 */
};

/* Ends the walk, for a known cause. A bare UNWIND_STUCK stands for TRUNCATION_BAD_FRAME. */
static inline enum unwind_step unwind_stop(struct unwind *unwind, enum truncation cause)
{
	unwind->truncation = cause;
	return UNWIND_STUCK;
}

/* The address by which to look up the current frame's code. For a caller it is the return address minus 1, which lies
 * inside the call: after a call that never returns, the return address can be in the next function. */
static inline uint64_t unwind_address(const struct unwind *unwind)
{
	return unwind->registers.values[REGISTER_PC] - !unwind->is_interrupted;
}

/* Resolves an address, appends its location to the stack, and returns that location. */
uint32_t unwind_add_frame(struct unwind *unwind, uint64_t address);

static inline uint32_t unwind_last_location(const struct unwind *unwind)
{
	return unwind->locations->items[unwind->locations->count - 1];
}

/* Appends a location that is known already. */
static inline void unwind_add_location(struct unwind *unwind, uint32_t location)
{
	u32_vec *locations = unwind->locations;
	if (locations->count == locations->capacity)
		vec_reserve(locations, 1);
	locations->items[locations->count++] = location;
}

/* Has later stacks give `step` to the current runtime's repeat_step(), at the current frame's return address. */
void unwind_remember_step(struct unwind *unwind, struct cached_step step);

/* The same for code in a file, whose frame at `vaddr` has just been added. This sets the step's location. */
void unwind_remember_file_step(struct unwind *unwind, const struct image *image, uint64_t vaddr,
			       struct cached_step step);

/* Keeps a step under an address that is not the current frame's, for unwind_find_step(). */
void unwind_remember_step_at(struct unwind *unwind, uint64_t address, struct cached_step step);

static inline struct cached_step *unwind_find_step(const struct unwind *unwind, uint64_t address)
{
	return step_cache_find(&unwind->process->context->steps, address, unwind->process->code_version);
}

/* What unwind rules can read, for code with words of this size. */
struct frame_state unwind_frame_state(struct unwind *unwind, uint8_t word_bytes);

/* Reads a word from the copy of the stack. Returns 0 for an address outside the copy. */
static inline uint64_t unwind_read(const struct unwind *unwind, uint64_t address)
{
	struct frame_state state = { NULL, unwind->stack_start, unwind->stack, unwind->registers.is_32_bit ? 4 : 8,
				     unwind->missed_address };
	return frame_state_read(&state, address);
}

/* The same for a return address, which may be signed. */
static inline uint64_t unwind_read_return(const struct unwind *unwind, uint64_t address)
{
	return return_address_strip(unwind_read(unwind, address));
}

/* The current frame's value of a register, by its DWARF number, or 0 if that is not known. */
static inline uint64_t unwind_register(const struct unwind *unwind, unsigned number)
{
	return number < REGISTER_COUNT && unwind->registers.known & REGISTER_BIT(number)
		       ? unwind->registers.values[number]
		       : 0;
}

/* Steps to a caller with this pc, stack pointer and frame pointer; all other registers become unknown. Pass 0 for an
 * unknown frame pointer. */
static inline enum unwind_step unwind_return(struct unwind *unwind, uint64_t pc, uint64_t sp, uint64_t fp)
{
	unwind->registers.values[REGISTER_PC] = return_address_strip(pc);
	unwind->registers.values[REGISTER_SP] = sp;
	unwind->registers.values[REGISTER_FP] = fp;
	unwind->registers.known = REGISTER_BIT(REGISTER_PC) | REGISTER_BIT(REGISTER_SP) | REGISTER_BIT(REGISTER_FP);
	unwind->is_interrupted = unwind->is_sp_rough = false;
	return UNWIND_CALLER;
}

/* The same with the address above a frame record in place of the stack pointer. Only where calls push the return
 * address must the record be at the top of its frame. */
static inline enum unwind_step unwind_return_roughly(struct unwind *unwind, uint64_t pc, uint64_t sp, uint64_t fp)
{
	unwind_return(unwind, pc, sp, fp);
	unwind->is_sp_rough = HAS_LINK_REGISTER;
	return UNWIND_CALLER;
}

/* The return address of a function that has just been entered, or 0. */
static inline uint64_t unwind_entry_return(const struct unwind *unwind)
{
	if (HAS_LINK_REGISTER)
		return return_address_strip(unwind_register(unwind, REGISTER_LINK));
	return unwind_read(unwind, unwind_register(unwind, REGISTER_SP));
}

/* Steps to the caller of such a function. */
static inline enum unwind_step unwind_leave_frameless(struct unwind *unwind)
{
	uint64_t sp = unwind_register(unwind, REGISTER_SP) + (HAS_LINK_REGISTER ? 0 : 8);
	return unwind_return(unwind, unwind_entry_return(unwind), sp, unwind_register(unwind, REGISTER_FP));
}

/* Computes the caller's registers by a rule, without stepping there. Returns false if its pc or sp stays unknown. */
bool unwind_evaluate_rule(struct unwind *unwind, const struct frame_rule *rule, uint8_t word_bytes,
			  struct registers *ret);

/* Whether a call instruction ends at an address, as one must at a real return address. *ret_target is the call's
 * destination, or 0 for an indirect call. */
bool unwind_follows_call(const struct unwind *unwind, uint64_t address, uint64_t *ret_target);

/* Steps to the caller of a frame whose size is known. */
static inline enum unwind_step unwind_leave(struct unwind *unwind, struct partial_frame frame)
{
	uint64_t slot = unwind_register(unwind, REGISTER_SP) + (uint64_t)frame.bytes;
	uint64_t pc = unwind_read(unwind, slot);
	return unwind_return(unwind, pc, slot + 8,
			     frame.has_saved_fp ? unwind_read(unwind, slot - 8) : unwind_register(unwind, REGISTER_FP));
}
