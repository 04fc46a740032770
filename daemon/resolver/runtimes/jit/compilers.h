/* The JIT compilers that have no runtime of their own here, and how to make each write a perf map or a jitdump. Nothing
 * tells which compiler made a piece of nameless code, so each one that the process has loaded gets a sentence. */
#pragma once

#include "daemon/resolver/process/process.h"

/* Sentences on how the process's JIT code can get names, each after a space; the caller frees them. `is_listing` says
 * that a compiler already lists its code, so that no switch is advised. */
char *compilers_advise(struct process *process, bool is_listing);
