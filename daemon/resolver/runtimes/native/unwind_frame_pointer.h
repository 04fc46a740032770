/* Frames of the runtimes that keep a frame pointer: Go, and JIT compilers that name their code. */
#pragma once

#include "daemon/resolver/runtimes/runtime.h"

extern const struct runtime frame_pointer_runtime;
