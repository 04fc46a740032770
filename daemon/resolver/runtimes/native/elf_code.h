/* Code from ELF files: programs, libraries and the vDSO. */
#pragma once

#include "daemon/resolver/runtimes/runtime.h"

extern const struct runtime native_runtime;
