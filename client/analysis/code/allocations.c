#include "client/analysis/code/allocations.h"

/* For each location, the class that its instruction helps to allocate. The caller frees the array. */
static uint32_t *find_own_classes(const struct profile *profile)
{
	uint32_t *classes = xcalloc(profile->location_count, sizeof(*classes));
	for (uint32_t id = 0; id < profile->location_count; id++) {
		struct profile_location location = profile_location(profile, id);
		classes[id] = profile_code_allocation(profile_code(profile, location.code), location.offset);
	}
	return classes;
}

static void find_classes(const struct summary *summary, struct allocations *ret)
{
	const struct profile *profile = summary->profile;
	bool is_any_searched = false;
	for (size_t code = 0; code < profile->codes.count; code++) {
		if (!profile_code_has_allocations(profile_code(profile, code)))
			continue;
		is_any_searched = true;
		totals_add_row(&ret->searched, &summary->code_totals, code);
	}
	if (!is_any_searched)
		return;

	_cleanup_free_ uint32_t *own_classes = find_own_classes(profile);
	/* For each stack, the class of the innermost allocation on it. */
	_cleanup_free_ uint32_t *classes = xcalloc(profile->stack_count + 1, sizeof(*classes));
	for (uint32_t stack = 1; stack < profile->stack_count; stack++) {
		uint32_t own = own_classes[profile_stack(profile, stack).location];
		classes[stack] = own ? own : classes[profile_stack(profile, stack).parent];
	}
	vec_foreach(sampled, &summary->sampled_stacks) {
		uint32_t stack = *sampled, class = classes[stack];
		if (class)
			totals_add_row(totals_table_at(&ret->classes, class, 0, 0), &summary->stack_totals, stack);
		if (class && !own_classes[profile_stack(profile, stack).location])
			totals_add_row(totals_table_at(&ret->slow_paths, class, 0, 0), &summary->stack_totals, stack);
	}
	totals_table_sort(&ret->classes);
}

static int compare_threads(const void *a, const void *b)
{
	const struct profile_thread *x = *(const struct profile_thread *const *)a;
	const struct profile_thread *y = *(const struct profile_thread *const *)b;
	return x->allocated_bytes != y->allocated_bytes ? COMPARE(y->allocated_bytes, x->allocated_bytes)
							: COMPARE(x, y);
}

void allocations_find(const struct summary *summary, struct allocations *ret)
{
	find_classes(summary, ret);
	if (summary->time.has_other_phases)
		return;
	vec_foreach(row, &summary->threads.rows) {
		const struct profile_thread *thread = profile_thread(summary->profile, row->key[0]);
		if (thread->has_allocated_bytes && thread->allocated_bytes > 0)
			vec_add(&ret->threads, thread);
	}
	vec_sort(&ret->threads, compare_threads);
}

void allocations_clear(struct allocations *allocations)
{
	totals_table_clear(&allocations->classes);
	totals_table_clear(&allocations->slow_paths);
	vec_free(&allocations->threads);
}

double allocations_rate(const struct profile_thread *thread)
{
	return thread->allocation_ns ? (double)thread->allocated_bytes * NS_PER_S / (double)thread->allocation_ns : 0;
}
