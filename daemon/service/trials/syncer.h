/* A thread that brings trials' files to the disk, so that neither the event loop nor a client waits for fsync(). It
 * shares nothing with the loop but a pipe of trial ids. */
#pragma once

#include "common/base.h"

struct syncer;

/* `sync` runs on the thread, once for each id that is added. Signals must have been blocked. */
int syncer_new(void (*sync)(void *context, uint64_t id), void *context, struct syncer **ret);

/* Never blocks. With thousands of ids waiting, one more is left to the kernel's own writeback. */
void syncer_add(struct syncer *syncer, uint64_t id);

/* Waits for the ids that were added. */
void syncer_free(struct syncer *syncer);
