/* Follows a capture plan (daemon/capture.h) for threads that are off the CPU, by the walk that BPF takes for running
 * ones. The frames count only if the thread has not run meanwhile, as with the copy of its stack. */
#pragma once

#include "daemon/sampler/targets/tree.h"

struct blocked_frames;

/* Begins with a batch of one process's threads. They share a cache of its memory, so all must have been listed. */
struct blocked_frames *blocked_frames_new(const struct tree *tree, pid_t pid, const struct bound_plan *bound);
void blocked_frames_free(struct blocked_frames *batch);

/* Appends a thread's frames, and returns how its chain ended. */
enum capture_state blocked_frames_read(struct blocked_frames *batch, uint64_t thread_pointer, byte_vec *frames);
