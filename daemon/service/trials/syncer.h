/* A thread that brings trials' files to the disk, so that neither the event loop nor a client waits for fsync(). It
 * shares nothing with the loop but a pipe of trial ids. */
#pragma once

#include "common/base.h"

struct syncer;

/* Starts the thread, which calls `sync` once for each id that is added. Block signals first, since the thread
 * inherits the mask. */
int syncer_new(void (*sync)(void *context, uint64_t id), void *context, struct syncer **ret);

/* Queues an id, and never blocks. If the pipe is full, the id is dropped, and that trial is left to the kernel's own
 * writeback. */
void syncer_add(struct syncer *syncer, uint64_t id);

/* Waits until every queued id has been synced, and ends the thread. */
void syncer_free(struct syncer *syncer);
