/* Instruction set architectures (ISAs): all that hotasm knows about machine code, as one table of functions for each.
 * The ISA is chosen at run time, because one process can meet several: a 64-bit host runs 32-bit programs, and a client
 * may list a profile that was recorded on another machine. Each implementation has a folder below isa/. */
#pragma once

#include "isa/frame_rule.h"
#include "isa/operands.h"

/* The length of the longest instruction of any ISA, for sizing buffers. */
#define MAX_INSTRUCTION_BYTES 15

enum syntax {
	SYNTAX_ATT,
	SYNTAX_INTEL,
};

/* Where control goes after an instruction. */
enum flow {
	FLOW_NEXT,    /* to the next instruction */
	FLOW_PADDING, /* to the next instruction, and this one is a no-op of the kind that aligns code */
	FLOW_CALL,
	FLOW_BRANCH, /* a conditional jump */
	FLOW_JUMP,   /* an unconditional jump */
	FLOW_RETURN,
	FLOW_TRAP, /* nowhere: the instruction always faults */
};

struct decoded {
	uint8_t length;
	enum flow flow;
	uint64_t target;     /* the destination of a direct call or jump, or 0 */
	uint64_t reference;  /* the address of a pc-relative operand, or a 64-bit immediate, or 0 */
	bool is_pc_relative; /* `reference` is certainly an address, which an immediate need not be */
};

/* The part of a stack frame that exists at one instruction. In a prologue or an epilogue it is not the whole frame. */
struct partial_frame {
	int64_t bytes;     /* from the stack pointer up to the return address; -1 if the instructions do not tell */
	bool has_saved_fp; /* the caller's frame pointer is stored just below the return address */
};

#define PARTIAL_FRAME_UNKNOWN ((struct partial_frame){ -1, false })

struct instruction_traits;

struct isa {
	const char *family;   /* the name that messages to users give it */
	uint16_t elf_machine; /* e_machine of the ELF header */
	uint8_t pointer_bytes;
	uint8_t trap_byte; /* what JIT compilers fill unused code memory with, other than zeroes */

	/* These decode, or write as text, the instruction at the start of `bytes`, which lies at `address`.
	 * They return 0 or -EBADMSG. */
	int (*decode)(struct cursor bytes, uint64_t address, struct decoded *ret);
	int (*format)(struct cursor bytes, uint64_t address, enum syntax syntax, char *text, size_t size);
	/* What kind of work all the instructions in `bytes` do; see isa/traits.h. Returns 0 or -EBADMSG. */
	int (*traits)(struct cursor bytes, struct instruction_traits *ret);
	/* Its operands; see isa/operands.h. Returns 0 or -EBADMSG. */
	int (*operands)(struct cursor bytes, uint64_t address, struct operands *ret);

	/* The numbers of the dynamic relocation types that elf/plt.c reads. irelative is 0 if its relocations have no
	 * explicit addend, which is where the ifunc resolver's address is taken from. */
	struct {
		uint32_t relative, irelative, jump_slot, glob_dat;
	} relocations;
	/* The size of the first stub in `stubs`, part of a procedure linkage table (PLT) with the given sh_entsize. */
	size_t (*plt_stub_bytes)(struct cursor stubs, uint64_t entry_size);
	/* The address of the slot in the global offset table (GOT) that a PLT stub jumps through, or 0.
	 * got_vaddr is the address of that table, or 0 if the file has none. */
	uint64_t (*plt_slot)(struct cursor stub, uint64_t vaddr, uint64_t got_vaddr);

	/* The rest serve unwinding. */

	/* For each DWARF register number, its slot in struct registers. The last is the return address. */
	const uint8_t *register_slots;
	uint8_t register_count;
	uint32_t callee_saved_registers; /* a bit for each slot */
	/* Works out from the instructions how to leave a frame that has no call frame information. */
	void (*infer_frame)(const struct frame_site *site, struct frame_rule *ret);

	/* Whether `before`, the bytes just below `address`, end in a call. *ret_target is 0 for an indirect call. */
	bool (*ends_with_call)(struct cursor before, uint64_t address, uint64_t *ret_target);

	/* These are for JIT code, and only isa_host() has them. */

	/* As decode(), but it returns -EOPNOTSUPP for all but the most common instructions. One for which
	 * *ret_may_set_sp is false leaves the stack pointer as it is. */
	int (*decode_common)(struct cursor bytes, uint64_t address, struct decoded *ret, bool *ret_may_set_sp);
	/* The frame, if `ahead`, the code from the pc on, is an epilogue that returns within a few instructions. */
	struct partial_frame (*frame_before_return)(struct cursor ahead);
	/* The frame, if `ahead` starts inside the standard prologue that saves and sets the frame pointer. */
	struct partial_frame (*frame_before_link)(struct cursor ahead);
	/* The frame that `executed`, the code from a function's entry up to the pc, has built. It is unknown once the
	 * prologue is over: after a call, or after the frame has reached complete_bytes. */
	struct partial_frame (*frame_after_entry)(struct cursor executed, int64_t complete_bytes);
};

/* The ISA of an ELF file, or NULL if hotasm does not support that machine. */
const struct isa *isa_for(unsigned elf_machine);

/* The ISA that hotasm was built for, and that of the 32-bit processes which such a host can run. */
const struct isa *isa_host(void);
const struct isa *isa_host_32_bit(void);

/* The ISA of code in a profile of format 1, which records only whether the code is 32-bit. */
const struct isa *isa_of_format_1(bool is_32_bit);
