/* Spells x86 mnemonics as objdump, gdb and hsdis do. Zydis's own AT&T spelling leaves out suffixes that carry the
 * operand's size ("div 0x8(%rcx)") and adds ones that no assembler knows ("movsdq"). */
#pragma once

#include "isa/x86/instruction.h"
#include "isa/x86/line.h"

void mnemonic_write_intel(const struct x86_instruction *instruction, struct line *line);
void mnemonic_write_att(const struct x86_instruction *instruction, struct line *line);

/* A pseudo-op is a mnemonic that stands for an instruction and its immediate, as cmpltsd does for "cmpsd $1".
 * Returns false, and writes nothing, if the instruction has none. */
bool mnemonic_write_pseudo_op(const struct x86_instruction *instruction, struct line *line);
