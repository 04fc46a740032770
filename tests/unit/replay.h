/* Feeds a resolver made-up records about this very process, and renders what comes out. */
#pragma once

#include "client/report/profile.h"
#include "client/report/view.h"
#include "daemon/resolver/resolver.h"

/* A resolver that knows this process as number 1, with its mappings and a thread 1. */
struct resolver *replay_begin(const char *thread_name);
void replay_sample(struct resolver *resolver, uint64_t time_ns, uint64_t address, uint64_t weight);

/* Frees the resolver, and gives its profile before compression. */
void replay_end(struct resolver *resolver, uint64_t elapsed_ns, byte_vec *ret);

/* Renders such a profile, or gives NULL if it is refused. The caller frees the text. */
char *replay_render(const byte_vec *profile, const struct view *view);
