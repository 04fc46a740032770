/* The merger: a sandboxed process that adds up the profiles of a trial's resolvers, which it calls parts. A trial has
 * one resolver for each uid and root directory, but is stored as one profile. A target may have taken over its
 * resolver, so no part is trusted. */
#pragma once

#include "daemon/messages.h"

struct merger;

/* It opens a file in /proc, so call it before sandbox_enter(). */
struct merger *merger_new(const struct setup_record *setup);
void merger_free(struct merger *merger);
DEFINE_CLEANUP(struct merger *, merger_free)

/* Handles a part, a boundary, a cut or a checkpoint, with the contract of resolver_handle(). A bad part
 * is no error: it is left out of the sum, with a warning. */
int merger_handle(struct merger *merger, const struct record_header *header, struct cursor body, int *fds,
		  struct cursor *ret_profile);
