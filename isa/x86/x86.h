/* x86-64 and i386, the implementations of struct isa that this folder holds. isa/isa.h gives each function's contract.
 *
 * Zydis formats the instructions, and decodes all but the most common. Relocations and PLT stubs follow the System V
 * psABIs of the two machines. Unsupported: 16-bit code. */
#pragma once

#include "isa/isa.h"
#include "isa/x86/machines.h"

/* common_instructions.c */
int x86_64_decode_common(struct cursor bytes, uint64_t address, struct decoded *ret, bool *ret_may_set_sp);

/* instructions.c */
int x86_64_decode(struct cursor bytes, uint64_t address, struct decoded *ret);
int i386_decode(struct cursor bytes, uint64_t address, struct decoded *ret);
int x86_64_format(struct cursor bytes, uint64_t address, enum syntax syntax, char *text, size_t size);
int i386_format(struct cursor bytes, uint64_t address, enum syntax syntax, char *text, size_t size);

/* operands.c */
int x86_64_operands(struct cursor bytes, uint64_t address, struct operands *ret);
int i386_operands(struct cursor bytes, uint64_t address, struct operands *ret);

/* operations.c */
enum operation x86_operation_of(const struct operands *operands);
enum treatment x86_treatment_of(const struct operands *operands);
int x86_next_argument_register(int dwarf_number, bool is_go);
void x86_format_slot(const char *base, int64_t displacement, char *text, size_t size);

/* call_targets.c */
void x86_find_call_targets(struct cursor code, uint64_t vaddr, uint64_t start, uint64_t end, u64_vec *targets);

/* plt_stubs.c */
size_t x86_plt_stub_bytes(struct cursor stubs, uint64_t entry_size);
uint64_t x86_64_plt_slot(struct cursor stub, uint64_t vaddr, uint64_t got_vaddr);
uint64_t i386_plt_slot(struct cursor stub, uint64_t vaddr, uint64_t got_vaddr);

/* Only an x86-64 host has the rest. */

/* frame_inference.c */
void x86_64_infer_frame(const struct frame_site *site, struct frame_rule *ret);
void i386_infer_frame(const struct frame_site *site, struct frame_rule *ret);

/* frames.c */
bool i386_ends_with_call(struct cursor before, uint64_t address, uint64_t *ret_target);
bool x86_64_ends_with_call(struct cursor before, uint64_t address, uint64_t *ret_target);
struct partial_frame x86_64_frame_before_return(struct cursor ahead);
bool x86_64_infer_nearby_frame(const struct frame_site *site, struct frame_rule *ret);
struct partial_frame x86_64_frame_after_entry(struct cursor executed, int64_t complete_bytes);
