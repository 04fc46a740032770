/* Frees decompressed DWARF that a large profile has all but stopped reading. That of libc alone takes a third of a
 * resolver's memory, for a function that shows up once in thousands of samples.
 *
 * Jobs for such a file then wait, and their code has no source lines. All of them are done after all, and the DWARF is
 * read again, as soon as one of those functions is warm, or all of them together have a noticeable share. Nothing is
 * released in a small profile, with --whole-code, with stacks, whose callers need their inlined frames, or with
 * --keep, where a function that has left the window is new again when it returns. */
#pragma once

#include "daemon/resolver/process/context.h"

/* Adds a job to context->lines_jobs, with a reference to its image, or makes it wait. */
void idle_dwarf_queue(struct resolver_context *context, struct lines_job job);

/* Counts a sample in a code that `is_waiting`. */
void idle_dwarf_count_sample(struct resolver_context *context, struct image *image, struct code *code);

/* Now and then, releases the DWARF that has been idle since the last time. Call it only while no job is queued. */
void idle_dwarf_release(struct resolver_context *context);
