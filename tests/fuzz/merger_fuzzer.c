/* Whatever a resolver sends as its profile, the merger's sum must open. The input is a byte that chooses the number of
 * events, and a Profile before compression, as for the profile fuzzer. */
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct cursor part = cursor_of(data, size);
	uint8_t choice;
	if (cursor_read(&part, &choice) < 0)
		return 0;
	uint32_t event_count = 1 + choice % 2;
	_cleanup_(merger_freep) struct merger *merger = replay_merger_new(event_count);
	/* Twice, so that the second finds all of its code there. */
	replay_part(merger, 0, part);
	replay_part(merger, 2, part);
	_cleanup_vec_ byte_vec sum = { 0 };
	replay_merge(merger, (struct checkpoint_record){ .elapsed_ns = NS_PER_S, .is_last = true }, &sum);
	_cleanup_(profile_freep) struct profile *profile = replay_open(cursor_of(sum.items, sum.count), event_count);
	assert(profile);
	return 0;
}
