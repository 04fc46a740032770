#include "daemon/resolver/collection.h"

struct count_marks {
	struct marks *marks;
	const struct stack_table *stacks;
	bool *threads;
	uint64_t *code_samples;
};

static void mark_count(void *context, const struct count_row *row)
{
	struct count_marks *counted = context;
	counted->threads[row->thread] = true;
	uint32_t location = stack_table_get(counted->stacks, row->stack).location;
	counted->code_samples[counted->marks->catalog->locations.items[location].code] += row->samples;
	marks_keep_string(counted->marks, row->java_state);
}

/* A sleeping thread's samples repeat its last stack, however old that is. */
static void compact_stacks(struct epochs *epochs, struct task_table *tasks)
{
	_cleanup_vec_ u32_vec last_stacks = { 0 };
	vec_foreach(thread, &tasks->threads)
		vec_add(&last_stacks, tasks->processes.items[thread->process] ? thread->last_stack : 0);
	epochs_compact_stacks(epochs, &last_stacks);
	for (size_t row = 0; row < last_stacks.count; row++)
		tasks->threads.items[row].last_stack = last_stacks.items[row];
}

void collection_run(struct epochs *epochs, struct task_table *tasks, const u32_vec *held_locations, uint64_t before_ns)
{
	compact_stacks(epochs, tasks);
	struct marks marks;
	marks_init(&marks, &tasks->context->catalog);
	for (uint32_t id = 1; id < stack_table_count(&epochs->stacks); id++)
		marks_keep_location(&marks, stack_table_get(&epochs->stacks, id).location);
	vec_foreach(location, held_locations)
		marks_keep_location(&marks, *location);
	_cleanup_free_ bool *is_counted = xcalloc(tasks->threads.count, sizeof(*is_counted));
	_cleanup_free_ uint64_t *code_samples = xcalloc(marks.catalog->codes.count, sizeof(*code_samples));
	epochs_visit(epochs, mark_count, &(struct count_marks){ &marks, &epochs->stacks, is_counted, code_samples });
	if (before_ns != 0)
		marks.code_samples = code_samples;

	task_table_collect(tasks, before_ns, is_counted, &marks);
	resolver_context_collect(tasks->context, &marks);
	marks_sweep(&marks);
}
