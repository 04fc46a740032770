/* Where a C library keeps a thread's values for its pthread keys, relative to the thread pointer. Follows struct
 * pthread, in nptl/descr.h of glibc and src/internal/pthread_impl.h of musl 1.2. The build links the one
 * pthread_keys_ARCH.c of its architecture. */
#pragma once

#include "daemon/capture.h"
#include "daemon/resolver/process/process.h"

/* glibc has the first 32 keys in specific_1stblock, each as a sequence number and a value. musl's `tsd` points to an
 * array of values. */
#define GLIBC_SLOT_BYTES 16

/* These set that part of a plan. The first returns 0; -EAGAIN until the process has mapped its glibc; or -EOPNOTSUPP.
 */
int pthread_keys_plan_glibc(const struct process *process, struct capture_plan *plan);
void pthread_keys_plan_musl(struct capture_plan *plan);
