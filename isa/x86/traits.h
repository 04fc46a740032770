#pragma once

#include "common/cursor.h"
#include "isa/traits.h"

int x86_64_traits(struct cursor bytes, struct instruction_traits *ret);
int i386_traits(struct cursor bytes, struct instruction_traits *ret);
