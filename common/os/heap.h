/* Tuning of malloc() for a short job that fills a lot of fresh memory, such as to report on a large profile. */
#pragma once

#include "common/base.h"

/* Has the next allocations, up to about so many bytes, come from huge pages if the kernel has any, and keeps what is
 * freed for reuse. That saves thousands of page faults. The process no longer gives memory back by itself, so this is
 * for one that will soon exit. It does nothing for a small amount. */
void heap_expect(size_t bytes);
