/* Writes an x86 instruction in Intel's syntax. Zydis's formatter does the work; only the spacing and the names of
 * conditions are changed, to match the AT&T listings. */
#pragma once

#include "isa/x86/instruction.h"
#include "isa/x86/line.h"

/* Returns 0 or -EBADMSG. */
int intel_syntax_write(const struct x86_instruction *instruction, struct line *line);
