#include "client/render/html/thread_tables.h"

#include "client/analysis/frame_text.h"
#include "client/analysis/waits/wait_places.h"
#include "client/render/groups/containers_report.h"
#include "client/render/html/columns.h"

static json_t *describe_thread(const struct summary *summary, size_t index)
{
	const struct profile_thread *thread = profile_thread(summary->profile, index);
	const struct profile_process *process = profile_process(summary->profile, thread->process);
	json_t *allocated = NULL;
	if (thread->has_allocated_bytes)
		allocated = json_pack("{so sb}", "bytes", json_count(thread->allocated_bytes), "isLowerBound",
				      thread->is_allocation_partial);
	_cleanup_free_ char *process_name = process_text(summary->profile, process);
	return json_pack("{so ss so ss so sb so so*}", "tid", json_count(thread->tid), "name", thread->name, "pid",
			 json_count(process->pid), "process", process_name, "job", json_count(thread->process),
			 "isSelected", summary->is_thread_selected[index], "cpuNs", json_count(thread->cpu_ns),
			 "allocated", allocated);
}

static json_t *describe_place(const struct profile *profile, const struct wait_place *place)
{
	_cleanup_free_ char *source = frame_text(profile, "", place->file, place->line);
	return json_pack("{so ss sI}", "method", json_count(place->method), "source", source, "callee",
			 place->has_callee ? (json_int_t)place->callee : (json_int_t)-1);
}

static void add_waits(json_t *block, const struct analysis *analysis, const uint32_t *stack_numbers)
{
	const struct profile *profile = analysis->summary->profile;
	json_t *places = column_new(block, "waitPlaces"), *waits = json_object();
	json_object_set_new(block, "waits", waits);
	json_t *stacks = column_new(waits, "stack"), *place_numbers = column_new(waits, "place");
	if (!profile->has_states)
		return;

	_cleanup_free_ bool *is_added = xcalloc(profile->stack_count + 1, sizeof(bool));
	_cleanup_(map_clear) struct map known = { 0 }; /* a place -> 1 + its row */
	for (size_t row = 0; row < profile->count_rows; row++) {
		struct profile_count count = profile_count(profile, row);
		if (is_added[count.stack] || !summary_selects(analysis->summary, &count) ||
		    !profile_count_is_waiting(profile, &count))
			continue;
		is_added[count.stack] = true;
		struct wait_place place = wait_place_of(&analysis->call_tree, count.stack);
		uint64_t methods = (uint64_t)place.method << 32 | (place.callee + place.has_callee);
		uint64_t source = (uint64_t)place.file << 32 | place.line;
		if (!map_get(&known, methods, source)) {
			json_array_append_new(places, describe_place(profile, &place));
			map_put(&known, methods, source, json_array_size(places));
		}
		column_add(stacks, stack_numbers[count.stack]);
		column_add(place_numbers, map_get(&known, methods, source) - 1);
	}
}

void thread_tables_add(json_t *block, const struct analysis *analysis, const uint32_t *stack_numbers)
{
	json_t *threads = column_new(block, "threads");
	for (size_t i = 0; i < analysis->summary->profile->threads.count; i++)
		json_array_append_new(threads, describe_thread(analysis->summary, i));
	add_waits(block, analysis, stack_numbers);
}
