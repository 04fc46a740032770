/* Instruction set architectures (ISAs): all that hotasm knows about machine code, as one table of functions for each.
 * The ISA is chosen at run time, because one process can meet several: a 64-bit host runs 32-bit programs, and a client
 * may list a profile that was recorded on another machine. Each implementation has a folder below isa/. */
#pragma once

#include "isa/frame_rule.h"
#include "isa/operands.h"
#include "isa/operations.h"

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
	uint8_t literal_bytes; /* if not 0, it loads so many from `reference`, which may lie among the instructions */
	enum flow flow;
	uint64_t target; /* the destination of a direct call or jump, or 0 */
	/* The address of a pc-relative operand, or a 64-bit immediate, or 0. Where it takes several instructions to
	 * build one, the first has it, if the bytes that were given to decode() hold the others. */
	uint64_t reference;
	bool is_pc_relative; /* `reference` is certainly an address, which an immediate need not be */
};

/* The part of a stack frame that exists at one instruction. In a prologue or an epilogue it is not the whole frame. The
 * return address is its highest word. */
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
	uint8_t instruction_bytes; /* of every instruction, each of which is aligned to that; 0 if they differ */
	uint8_t trap_byte;         /* what JIT compilers fill unused code memory with, other than zeroes */
	/* DWARF register numbers. */
	uint8_t stack_pointer, frame_pointer, return_column;
	uint64_t kept_by_calls; /* the register_bit() of each register that a C function preserves */

	/* These decode, or write as text, the instruction at the start of `bytes`, which lies at `address`.
	 * They return 0 or -EBADMSG. */
	int (*decode)(struct cursor bytes, uint64_t address, struct decoded *ret);
	int (*format)(struct cursor bytes, uint64_t address, enum syntax syntax, char *text, size_t size);
	/* Why format() can write only numbers, and the remedy; or NULL. This is NULL if that cannot happen. */
	const char *(*why_no_text)(void);
	/* What kind of work all the instructions in `bytes` do; see isa/traits.h. Returns 0 or -EBADMSG. */
	int (*traits)(struct cursor bytes, struct instruction_traits *ret);
	/* Its operands; see isa/operands.h. Returns 0 or -EBADMSG. */
	int (*operands)(struct cursor bytes, uint64_t address, struct operands *ret);
	/* See isa/operations.h. */
	enum operation (*operation_of)(const struct operands *operands);
	enum treatment (*treatment_of)(const struct operands *operands);
	/* In 64-bit code, the DWARF number of the register for the argument after the one in a register, or
	 * NO_DWARF_NUMBER. */
	int (*next_argument_register)(int dwarf_number, bool is_go);
	/* Writes a register plus a displacement, as a memory operand has them. */
	void (*format_slot)(const char *base, int64_t displacement, char *text, size_t size);
	/* Whether the number in the instruction at `offset` of `code`, which lies at `address`, is a piece of an
	 * address that several instructions build. NULL if one instruction can hold any address. */
	bool (*has_piece_of_address)(struct cursor code, uint64_t address, size_t offset);
	/* Appends each address in [start, end) that `code`, which lies at vaddr, seems to call. It goes by the opcode
	 * alone, which is some fifty times faster than decoding, so a target counts only together with other evidence.
	 */
	void (*find_call_targets)(struct cursor code, uint64_t vaddr, uint64_t start, uint64_t end, u64_vec *targets);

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

	/* The rest serve unwinding, and only an ISA for which isa_runs_here() has them. */

	/* For each DWARF register number, its slot in struct registers. */
	const uint8_t *register_slots;
	uint8_t register_count;
	uint64_t callee_saved_registers; /* a bit for each slot */
	/* Works out from the instructions how to leave a frame that has no call frame information. */
	void (*infer_frame)(const struct frame_site *site, struct frame_rule *ret);

	/* Whether `before`, the bytes just below `address`, end in a call. *ret_target is 0 for an indirect call. */
	bool (*ends_with_call)(struct cursor before, uint64_t address, uint64_t *ret_target);

	/* These are for JIT code, and only isa_host() has them. */

	/* As decode(), but it returns -EOPNOTSUPP for all but the most common instructions. One for which
	 * *ret_may_set_sp is false leaves the stack pointer as it is. */
	int (*decode_common)(struct cursor bytes, uint64_t address, struct decoded *ret, bool *ret_may_set_sp);
	/* As infer_frame(), for code that keeps a frame pointer and of which only the next few instructions are at
	 * hand. Returns false unless they show a prologue or an epilogue, where that pointer may be the caller's. */
	bool (*infer_nearby_frame)(const struct frame_site *site, struct frame_rule *ret);

	/* Only an ISA whose calls push the return address has these. */

	/* The frame, if `ahead`, the code from the pc on, is an epilogue that returns within a few instructions. */
	struct partial_frame (*frame_before_return)(struct cursor ahead);
	/* The frame that `executed`, the code from a function's entry up to the pc, has built. It is unknown once the
	 * prologue is over: after a call, or after the frame has reached complete_bytes. */
	struct partial_frame (*frame_after_entry)(struct cursor executed, int64_t complete_bytes);
};

/* The ISA of an ELF file, or NULL if hotasm does not support that machine. */
const struct isa *isa_for(unsigned elf_machine);

/* The ISA that hotasm was built for, and that of the 32-bit processes which such a host can run. */
const struct isa *isa_host(void);
const struct isa *isa_host_32_bit(void);

static inline bool isa_runs_here(const struct isa *isa)
{
	return isa->register_count > 0;
}

/* A profile names an ISA by its ELF machine, but has 0 for those of format 1, which it tells apart by is_32_bit. The
 * ISA for a machine that hotasm does not know decodes nothing. */
const struct isa *isa_of_profile(unsigned machine, bool is_32_bit);
unsigned isa_profile_machine(const struct isa *isa);

/* What users call the architecture of a trial with such a machine. */
const char *isa_architecture_name(unsigned machine);
