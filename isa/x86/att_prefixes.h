/* Writes the prefixes of an x86 instruction in AT&T syntax. A prefix that shows in the mnemonic or in an operand is not
 * written again. Every other one is a word before the mnemonic, even if the processor ignores it: linkers and
 * assemblers pad with such prefixes, as in "data16 cs nopw". */
#pragma once

#include "isa/x86/instruction.h"
#include "isa/x86/line.h"

/* Each word is followed by a blank. */
void att_prefixes_write(const struct x86_instruction *instruction, struct line *line);

/* The name of the segment register that a prefix selects for the memory operand, or NULL. */
const char *att_prefixes_segment(const struct x86_instruction *instruction);

/* What follows the mnemonic of a conditional jump whose prefix predicts that it is taken, or not; otherwise "". */
const char *att_prefixes_branch_hint(const struct x86_instruction *instruction);
