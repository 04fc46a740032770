/* Spells x86 mnemonics as objdump, gdb and hsdis do. Zydis's own AT&T spelling leaves out suffixes that carry the
 * operand's size ("div 0x8(%rcx)") and adds ones that no assembler knows ("movsdq"). */
#pragma once

#include <Zydis/Zydis.h>

#include "isa/isa.h"

void x86_mnemonic(const ZydisDecodedInstruction *instruction, const ZydisDecodedOperand *operands, enum syntax syntax,
		  char *text, size_t size);
