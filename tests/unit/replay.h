/* Feeds a resolver made-up records, and renders what comes out. */
#pragma once

#include "client/analysis/diff/diff.h"
#include "client/analysis/view.h"
#include "client/profile/profile.h"
#include "daemon/resolver/merger.h"
#include "daemon/resolver/resolver.h"

/* Small, so that a test can pass it. */
#define REPLAY_MAPPING_LIMIT 1000
#define REPLAY_MEMORY_LIMIT (256 * MIB)

/* A resolver that knows pid 42 as process 1, with a thread 1. It takes over the descriptors that are not -1. */
struct resolver *replay_new(const char *thread_name, bool has_stacks, int root_fd, int memory_fd);

/* Feeds any record that has no tail. It takes over `fd`, which may be -1. */
void replay_record(struct resolver *resolver, enum record_type type, const void *record, size_t size, int fd);

/* Takes over path_fd, which may be -1. A mapping with no process is for process 1. */
void replay_mapping(struct resolver *resolver, struct mapping_record mapping, const char *path, int path_fd);

/* A resolver whose process has the mappings of this very one. */
struct resolver *replay_begin(const char *thread_name);

/* The same, with another limit "resolver-memory". */
struct resolver *replay_begin_within(uint64_t limit_bytes, const char *thread_name);

/* Announces a thread of process 1, or replaces one. Numbers count up from 1. */
void replay_thread(struct resolver *resolver, uint32_t number, uint32_t tid, const char *name);

/* Tells a resolver that sampling begins now. */
void replay_start(struct resolver *resolver);

/* Ends the epoch with a cut at a time of the trial, drops what came before an earlier cut, and collects. */
void replay_cut(struct resolver *resolver, uint64_t time_ns, uint64_t keep_from_ns);

/* Give a resolver the mappings of a process, or of this very one. */
void replay_mappings_of(struct resolver *resolver, pid_t pid);
void replay_own_mappings(struct resolver *resolver);

void replay_sample(struct resolver *resolver, uint64_t time_ns, uint64_t address, uint64_t weight);
void replay_stack(struct resolver *resolver, const struct registers *registers, struct cursor stack);
void replay_thread_stack(struct resolver *resolver, uint32_t thread, const struct registers *registers,
			 struct cursor stack);

/* A sample of a precise event, whose address is not the pc of its registers. */
void replay_precise_stack(struct resolver *resolver, uint64_t address, const struct registers *registers,
			  struct cursor stack);

/* These give the resolver's profile before compression. replay_end() also frees the resolver. */
void replay_checkpoint(struct resolver *resolver, struct checkpoint_record record, byte_vec *ret);
void replay_so_far(struct resolver *resolver, uint64_t elapsed_ns, byte_vec *ret);
void replay_end(struct resolver *resolver, uint64_t elapsed_ns, byte_vec *ret);

/* A merger for profiles with so many events. */
struct merger *replay_merger_new(uint32_t event_count);

/* Compresses such a profile, and gives it to a merger. */
void replay_part(struct merger *merger, uint64_t number, struct cursor profile);

/* Gives the merger's answer to a checkpoint, before compression. */
void replay_merge(struct merger *merger, struct checkpoint_record checkpoint, byte_vec *ret);

/* Opens such a profile, or gives NULL if it is refused. */
struct profile *replay_open(struct cursor profile, size_t event_count);
struct profile *replay_open_trial(const Hotasm__Trial *trial, struct cursor profile);

/* The whole message of an open profile, with its codes and counts. It lives as long as the profile. */
Hotasm__Profile *replay_message(const struct profile *profile);

/* Renders such a profile, or gives NULL if it is refused. The caller frees the text. */
char *replay_render(const byte_vec *profile, const struct view *view);

/* Makes a diff of one run a side. Both must have samples of one event. */
void replay_diff(const struct analysis *before, const struct analysis *after, struct diff *ret);

/* The JSON text of all the blocks of data in an HTML page, which has some. The caller frees it. */
char *replay_unpack_page(const char *page);
