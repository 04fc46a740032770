/* Writes an x86 instruction in AT&T syntax, as objdump 2.40 does, since that is the text that users know and compare
 * with. Zydis's own AT&T style differs in one instruction of twenty, so only its decoder is used. The rules here come
 * from objdump's output, and tests/unit/att_syntax_test.c holds them against it. */
#pragma once

#include "isa/x86/instruction.h"
#include "isa/x86/line.h"

void att_syntax_write(const struct x86_instruction *instruction, struct line *line);
