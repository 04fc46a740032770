/* The implementation of struct isa for aarch64's instruction set, A64. isa/isa.h gives each function's contract.
 *
 * LLVM writes the instructions' text, and all else is decoded here, by the "A64 instruction set encoding" chapter of
 * the Arm Architecture Reference Manual. Relocations and PLT stubs follow Arm's "ELF for the Arm 64-bit Architecture".
 */
#pragma once

#include "isa/aarch64/machines.h"
#include "isa/isa.h"

#define WORD_BYTES 4

/* DWARF numbers. In an instruction, 31 is either the stack pointer or the zero register. */
enum {
	X16 = 16,
	X17 = 17,
	X29 = 29,
	X30 = 30,
	SP = 31,
	V0 = 64,
};

/* So many bits of an instruction, from bit `low` up. */
static inline uint32_t field(uint32_t word, unsigned low, unsigned bits)
{
	return word >> low & ((1U << bits) - 1);
}

static inline int64_t signed_field(uint32_t word, unsigned low, unsigned bits)
{
	int64_t sign = INT64_C(1) << (bits - 1);
	return (field(word, low, bits) ^ sign) - sign;
}

static inline bool matches(uint32_t word, uint32_t mask, uint32_t value)
{
	return (word & mask) == value;
}

/* instructions.c */
int aarch64_decode(struct cursor bytes, uint64_t address, struct decoded *ret);
/* As aarch64_decode(), for an instruction on its own. */
int aarch64_decode_word(uint32_t word, uint64_t address, struct decoded *ret);
/* The address that an instruction states relative to its own. Returns false if it has none. */
bool aarch64_relative_address(uint32_t word, uint64_t address, uint64_t *ret);
bool aarch64_has_piece_of_address(struct cursor code, uint64_t address, size_t offset);
void aarch64_find_call_targets(struct cursor code, uint64_t vaddr, uint64_t start, uint64_t end, u64_vec *targets);
size_t aarch64_plt_stub_bytes(struct cursor stubs, uint64_t entry_size);
uint64_t aarch64_plt_slot(struct cursor stub, uint64_t vaddr, uint64_t got_vaddr);

/* text.c */
int aarch64_format(struct cursor bytes, uint64_t address, enum syntax syntax, char *text, size_t size);
const char *aarch64_why_no_text(void);
void aarch64_format_slot(const char *base, int64_t displacement, char *text, size_t size);

/* operands.c */
int aarch64_operands(struct cursor bytes, uint64_t address, struct operands *ret);
enum operation aarch64_operation_of(const struct operands *operands);
enum treatment aarch64_treatment_of(const struct operands *operands);
int aarch64_next_argument_register(int dwarf_number, bool is_go);

/* traits.c */
int aarch64_traits(struct cursor bytes, struct instruction_traits *ret);

/* Only an aarch64 host has the rest, which are in frame_inference.c. */
void aarch64_infer_frame(const struct frame_site *site, struct frame_rule *ret);
bool aarch64_ends_with_call(struct cursor before, uint64_t address, uint64_t *ret_target);
int aarch64_decode_common(struct cursor bytes, uint64_t address, struct decoded *ret, bool *ret_may_set_sp);
bool aarch64_infer_nearby_frame(const struct frame_site *site, struct frame_rule *ret);
