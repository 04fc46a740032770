/* The registers and the runs of instructions that HotSpot's compilers use for certain jobs. The build links the one
 * idioms_ARCH.c of its architecture. */
#pragma once

#include "daemon/resolver/runtimes/hotspot/blob.h"
#include "isa/isa.h"

/* DWARF numbers. */
extern const int idioms_thread_register; /* holds the JavaThread */
extern const int idioms_first_argument;  /* of Java's convention */

/* Of the nop that follows each call from JDK 19 on. */
extern const unsigned idioms_post_call_nop_bytes;

/* relocInfo::format_width and relocInfo::offset_unit. */
struct relocation_format {
	unsigned format_bits, offset_unit;
};

struct relocation_format idioms_relocation_format(unsigned major_version);

/* When a branch is taken. */
enum branch_condition {
	CONDITION_OTHER,
	CONDITION_ZERO, /* or equal */
	CONDITION_NOT_ZERO,
	CONDITION_ABOVE, /* these two include "or equal" */
	CONDITION_BELOW,
};

enum branch_condition idioms_condition(const struct operands *branch);

/* If the instruction at the start of `bytes`, which has these operands, is the first of several that build one
 * pointer, this makes them those of a move of the whole. */
void idioms_join_constant(struct cursor bytes, struct operands *operands);

/* Where the stub at the start of `bytes` leads, if it is a trampoline for a call that is too far; or 0. */
uint64_t idioms_trampoline_target(struct cursor bytes);

/* Whether an instruction that reads memory discards what it reads, as a safepoint poll does: the instruction at which
 * compiled Java code checks whether the JVM wants the thread to stop. */
bool idioms_only_probes(const struct operands *operands);

#define SAFEPOINT_POLL "safepoint poll"

/* The annotation for the instruction at an offset in an nmethod's code if it is a safepoint poll, or else NULL. `bytes`
 * starts at that instruction, and `previous` holds the one before it. */
const char *idioms_poll_at(const struct vm *vm, struct blob *blob, uint64_t offset, struct cursor bytes,
			   struct cursor previous, const struct decoded *instruction);
