/* What this folder exports to the table in isa/isa.c. isa/x86/x86.h is private to the folder. */
#pragma once

struct isa;

extern const struct isa isa_x86_64, isa_i386;
