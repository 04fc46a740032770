/* Guesses from the names of mapped files which JIT compiler a process runs, so that the warning about nameless JIT code
 * can say how to make it write a perf map. */
#pragma once

#include "daemon/resolver/process/process.h"

/* Call this for each file that a process maps as code. It updates process->hint. */
void runtime_hint_notice_file(struct process *process, const char *path);
