#include "daemon/resolver/thread_totals.h"

#include "common/os/clock.h"

struct reading {
	uint32_t row;
	uint64_t cpu_ns, allocated_bytes;
};

/* It has only the threads that had not ended, since the totals of the others no longer change. */
struct totals_at_cut {
	uint64_t time_ns;  /* in the trial */
	uint64_t noted_ns; /* on the clock of thread.left_ns */
	VEC(struct reading) readings;
};

void thread_totals_clear(struct thread_totals *totals)
{
	vec_foreach(cut, &totals->cuts)
		vec_free(&cut->readings);
	vec_free(&totals->cuts);
}

void thread_totals_cut(struct thread_totals *totals, const struct cut_record *record, const thread_vec *threads)
{
	size_t kept = 0;
	vec_foreach(cut, &totals->cuts) {
		if (cut->time_ns < record->keep_from_ns || cut->time_ns == record->undone_ns ||
		    cut->time_ns == record->time_ns)
			vec_free(&cut->readings);
		else
			totals->cuts.items[kept++] = *cut;
	}
	totals->cuts.count = kept;

	struct totals_at_cut *cut = vec_add(&totals->cuts, { record->time_ns, now_ns() });
	for (uint32_t row = 1; row < threads->count; row++) {
		const struct thread *thread = &threads->items[row];
		if (thread->process != 0 && thread->left_ns == 0)
			vec_add(&cut->readings, { row, thread->cpu_ns, thread->allocated_bytes });
	}
}

void thread_totals_collect(struct thread_totals *totals, const thread_vec *threads)
{
	vec_foreach(cut, &totals->cuts) {
		size_t kept = 0;
		vec_foreach(reading, &cut->readings)
			if (reading->row < threads->count && threads->items[reading->row].process != 0)
				cut->readings.items[kept++] = *reading;
		cut->readings.count = kept;
	}
}

void thread_totals_since(const struct thread_totals *totals, uint64_t since_ns, uint64_t length_ns,
			 const thread_vec *threads, thread_vec *ret)
{
	vec_append(ret, threads->items, threads->count);
	vec_foreach(thread, ret)
		thread->allocation_ns = MIN(thread->allocation_ns, length_ns);
	/* A resolver that started later than since_ns has nothing to leave out. */
	size_t earlier = vec_partition_point(&totals->cuts, it->time_ns <= since_ns);
	if (earlier == 0)
		return;
	const struct totals_at_cut *cut = &totals->cuts.items[earlier - 1];
	vec_foreach(thread, ret)
		if (thread->left_ns != 0 && thread->left_ns <= cut->noted_ns)
			thread->cpu_ns = thread->allocated_bytes = 0;
	vec_foreach(reading, &cut->readings) {
		struct thread *thread = &ret->items[reading->row];
		thread->cpu_ns -= MIN(thread->cpu_ns, reading->cpu_ns);
		thread->allocated_bytes -= MIN(thread->allocated_bytes, reading->allocated_bytes);
	}
}
