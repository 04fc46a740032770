#include "tests/unit/test.h"

#include "daemon/service/policy/budget.h"

static struct trial_usage using_memory(const struct account *account, uint64_t bytes)
{
	return (struct trial_usage){ account, .amounts = { [RESOURCE_MEMORY] = bytes, [RESOURCE_HELD] = bytes } };
}

TEST(a_memory_limit_ends_the_largest_trial_of_the_account_that_uses_the_most)
{
	struct failure failure;
	_cleanup_(config_freep) struct config *config = NULL;
	struct cursor text = cursor_of_text("memory = 100M\nmemory-per-user = 70M");
	assert_int_equal(config_parse("", text, &config, &failure), 0);
	struct account alice = { .uid = 1 }, bob = { .uid = 2 };
	_cleanup_vec_ usage_vec running = { 0 };
	vec_add(&running, using_memory(&alice, 50 * MIB));
	vec_add(&running, using_memory(&bob, 20 * MIB));
	vec_add(&running, using_memory(&bob, 40 * MIB));

	assert_null(budget_judge(config, &running, &bob, BUDGET_USER_MEMORY).offender);
	struct budget_verdict verdict = budget_judge(config, &running, &alice, BUDGET_MACHINE_MEMORY);
	assert_ptr_equal(verdict.offender, &running.items[2]);
	assert_false(verdict.is_urgent);

	/* A trial that is ending counts only once its account holds twice the limit. */
	running.items[2].amounts[RESOURCE_MEMORY] = 0;
	running.items[2].amounts[RESOURCE_HELD] = 120 * MIB;
	assert_null(budget_judge(config, &running, &bob, BUDGET_USER_MEMORY).offender);
	running.items[2].amounts[RESOURCE_HELD] = 121 * MIB;
	verdict = budget_judge(config, &running, &bob, BUDGET_USER_MEMORY);
	assert_ptr_equal(verdict.offender, &running.items[2]);
	assert_true(verdict.is_urgent);
}
