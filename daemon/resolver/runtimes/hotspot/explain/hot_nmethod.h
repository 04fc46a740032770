/* An nmethod that is being explained, and the steps that explain it. */
#pragma once

#include "daemon/resolver/runtimes/hotspot/blob.h"
#include "isa/operands.h"

struct hot_instruction {
	uint32_t offset;
	struct decoded decoded;
};

struct hot_nmethod {
	struct vm *vm;
	struct method_cache *methods;
	struct blob *blob;
	struct code *code;                        /* the steps add to its operand_notes, allocations and traps */
	VEC(struct hot_instruction) instructions; /* by offset */
};

/* The index of the instruction at an offset, or -1. */
ssize_t hot_nmethod_find(const struct hot_nmethod *nmethod, uint64_t offset);

/* Decodes the operands of an instruction. One that has none that can be told gets a count of 0. */
struct operands hot_nmethod_operands(const struct hot_nmethod *nmethod, size_t index);

/* Adds to the comment of an instruction. */
void hot_nmethod_note(struct hot_nmethod *nmethod, size_t index, const char *format, ...) _printf_(3);
