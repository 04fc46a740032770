/* Adds up, for the merger, several profiles (parts) of one trial, which have the same events. Equal
 * strings, methods, inline frames, stacks and ELF functions become one row; processes, threads and JIT code stay
 * apart. */
#pragma once

#include "daemon/boundaries.h"
#include "proto/profile.pb-c.h"

struct profile_sum;

struct profile_sum *profile_sum_new(void);
void profile_sum_free(struct profile_sum *sum);
DEFINE_CLEANUP(struct profile_sum *, profile_sum_free)

/* The part must have passed profile_check(). Returns -EBADMSG, and adds nothing, if no resolver could have written it.
 */
int profile_sum_add(struct profile_sum *sum, const Hotasm__Profile *part);

void profile_sum_warn(struct profile_sum *sum, const char *code, const char *message);

/* About how much memory profile_sum_write() would take. */
uint64_t profile_sum_writing_bytes(const struct profile_sum *sum);

/* Appends the compressed Profile to `out`. Its epochs are those that the boundaries make, from the first of
 * them to the checkpoint's time, and counts from any other time are left out. So no part has a say in the phases of
 * another. Nothing can be added afterwards. */
void profile_sum_write(struct profile_sum *sum, const struct checkpoint_record *totals,
		       const struct setup_record *setup, struct boundary_range boundaries, byte_vec *out);
