/* What this folder exports to the table in isa/isa.c. isa/aarch64/aarch64.h is private to the folder. */
#pragma once

struct isa;

extern const struct isa isa_aarch64;
