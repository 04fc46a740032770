/* The traits of x86 instructions. isa/traits.h says what each means. */
#pragma once

#include "common/cursor.h"
#include "isa/traits.h"

int x86_64_traits(struct cursor bytes, struct instruction_traits *ret);
int i386_traits(struct cursor bytes, struct instruction_traits *ret);
