/* Finds the V8 of a process, and decides whether it is read from outside. If it is not, the profile says why. */
#pragma once

#include "daemon/resolver/runtimes/v8/objects.h"

/* Whether a file's name is that of a program or library with V8 in it. This costs no read. */
bool v8_engine_is_likely(const struct image *image);

/* Whether a file is large enough to have V8 in it. */
bool v8_engine_is_possible(const struct image *image);

/* Fills in *ret, whose image is borrowed. Returns -ENOENT if the process has no V8, -EEXIST if that lists its code,
 * -EACCES if its memory cannot be read, and -ENOTSUP, with a reason as from v8_layout_read(), if its layout is not
 * known. */
int v8_engine_find(struct process *process, struct v8 *ret, const char **ret_reason);

void v8_engine_warn_unknown(const struct v8 *v8, const char *reason);

/* Whether the process has a perf map or a jitdump, which then names its code. */
bool v8_engine_lists_code(const struct process *process);

/* A sentence on why the memory cannot be read. */
const char *v8_engine_explain_no_memory(const struct process *process);
