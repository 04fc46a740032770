/* The calls that isa/isa.h replaces. */
#pragma once

#include "isa/isa.h"

enum disasm_mode {
	DISASM_64_BIT,
	DISASM_32_BIT,
};

#define disasm_syntax syntax
#define DISASM_ATT SYNTAX_ATT
#define DISASM_INTEL SYNTAX_INTEL
#define disasm_decode(mode, ...) isa_of_format_1((mode) == DISASM_32_BIT)->decode(__VA_ARGS__)
#define disasm_format(mode, how, bytes, address, ...) \
	isa_of_format_1((mode) == DISASM_32_BIT)->format(bytes, address, how, __VA_ARGS__)
