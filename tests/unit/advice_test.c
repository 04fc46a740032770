/* The resolver's warnings that a real trial would take too long to provoke. Each test follows the advice, and sees the
 * warning go. tests/system/advice.bats does so for the others. */
#include <sys/mman.h>

#include "tests/unit/test.h"

#include "common/bounds.h"
#include "daemon/resolver/profile/epochs.h"
#include "tests/unit/replay.h"

/* Whether such a trial gets the warning. Without stacks, the samples share a hundred instructions. */
static bool has_coarse_timeline(uint64_t seconds, uint64_t frequency_hz, bool has_stacks)
{
	struct epochs epochs;
	epochs_init(&epochs);
	for (uint32_t i = 0; i < seconds * frequency_hz; i++) {
		struct count_row row = { .thread = 1, .stack = has_stacks ? i : i % 100, .samples = 1, .weight = 1 };
		epochs_add(&epochs, i * NS_PER_S / frequency_hz, row);
	}
	struct catalog catalog;
	catalog_init(&catalog, DEFAULT_NAME_BYTES);
	epochs_warn(&epochs, &catalog);
	bool has_warning = catalog.warnings.count > 0;
	catalog_clear(&catalog);
	epochs_clear(&epochs);
	return has_warning;
}

TEST(a_coarse_timeline_goes_with_less_time_a_lower_frequency_or_no_stacks)
{
	assert_true(has_coarse_timeline(55, 20000, true));
	assert_false(has_coarse_timeline(10, 20000, true));
	assert_false(has_coarse_timeline(55, 1000, true));
	assert_false(has_coarse_timeline(55, 20000, false));
}

#ifndef WITH_SANITIZERS /* under which a resolver does not measure its memory */
/* The report of a resolver that grows by REPLAY_MEMORY_LIMIT after its first sample, before it has read any lines. */
static char *report_of_growth(uint64_t limit_bytes)
{
	struct resolver *resolver = replay_begin_within(limit_bytes, "worker");
	replay_sample(resolver, 0, (uintptr_t)test_random, 1);
	void *growth = mmap(NULL, REPLAY_MEMORY_LIMIT, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	assert_true(growth != MAP_FAILED);
	for (uint64_t i = 1; i < 100; i++)
		replay_sample(resolver, i * NS_PER_MS, (uintptr_t)test_random, 1);
	_cleanup_vec_ byte_vec profile = { 0 };
	replay_end(resolver, NS_PER_S, &profile);
	munmap(growth, REPLAY_MEMORY_LIMIT);
	struct view view = VIEW_DEFAULTS;
	view.format = FORMAT_JSON;
	return replay_render(&profile, &view);
}

TEST(samples_and_lines_are_resolved_once_resolver_memory_is_raised)
{
	_cleanup_free_ char *tight = report_of_growth(REPLAY_MEMORY_LIMIT);
	assert_contains(tight, "were counted but not resolved. An administrator can raise it");
	assert_contains(tight, "before they were read. An administrator can raise it");
	_cleanup_free_ char *raised = report_of_growth(16 * GIB);
	assert_contains(raised, "test_random");
	assert_null(strstr(raised, "resolver-memory"));
}
#endif
