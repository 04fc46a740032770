#include "client/analysis/jobs.h"

/* A parent works beside its children if it used a CPU for more than this share of the time that it had any. */
#define WORKING_PARENT_SHARE 0.25
/* A job that used a CPU for less than this share of its time is idle, as `tee` is beside a build. It does not keep a
 * busy job from running alone. */
#define IDLE_SHARE 0.02

/* The start or the end of a job, or of a span in which it runs. */
struct edge {
	uint64_t time_ns;
	uint32_t job;
	bool is_start;
};

typedef VEC(struct edge) edge_vec;

struct span {
	uint32_t job;
	uint64_t start_ns, end_ns;
};

typedef VEC(struct span) span_vec;

/* At one time, ends come before starts. */
static int compare_edges(const void *a, const void *b)
{
	const struct edge *x = a, *y = b;
	if (x->time_ns != y->time_ns)
		return COMPARE(x->time_ns, y->time_ns);
	return x->is_start != y->is_start ? COMPARE(x->is_start, y->is_start) : COMPARE(x->job, y->job);
}

static void add_edges(edge_vec *edges, struct span span)
{
	if (span.start_ns == span.end_ns)
		return;
	vec_add(edges, { span.start_ns, span.job, true });
	vec_add(edges, { span.end_ns, span.job, false });
}

static uint32_t index_of(const struct jobs *jobs, const struct profile_process *process)
{
	return (uint32_t)(process - jobs->all.items[0].process);
}

static struct span life_of(const struct jobs *jobs, uint32_t job)
{
	const struct profile_process *process = jobs->all.items[job].process;
	return (struct span){ job, process->start_ns, process->end_ns };
}

static struct span clip(struct span span, uint64_t from_ns, uint64_t to_ns)
{
	span.start_ns = MIN(MAX(span.start_ns, from_ns), to_ns);
	span.end_ns = MIN(MAX(span.end_ns, span.start_ns), to_ns);
	return span;
}

static bool lives_in_selected_time(const struct summary *summary, const struct profile_process *process)
{
	if (!summary->profile->has_jobs)
		return false;
	/* A process that lived only during the trial's delay or a pause has both its times at the edge of a span. */
	size_t next = time_selection_span_after(&summary->time, process->start_ns);
	return next < summary->time.spans.count && summary->time.spans.items[next].start_ns < process->end_ns;
}

static void select_jobs(const struct summary *summary, struct jobs *jobs)
{
	const struct profile *profile = summary->profile;
	vec_foreach(process, &profile->processes)
		vec_add(&jobs->all, { process, .is_selected = !summary->view->thread &&
							      summary_matches_process(summary, process) });
	for (size_t i = 0; i < profile->threads.count; i++) {
		const struct profile_thread *thread = profile_thread(profile, i);
		jobs->all.items[thread->process].cpu_ns += thread->cpu_ns;
		jobs->all.items[thread->process].is_selected |= summary->is_thread_selected[i];
	}
	vec_foreach(job, &jobs->all)
		job->is_selected &= lives_in_selected_time(summary, job->process);
}

static int compare_starts(const void *a, const void *b)
{
	const struct span *x = a, *y = b;
	if (x->start_ns != y->start_ns)
		return COMPARE(x->start_ns, y->start_ns);
	return x->end_ns != y->end_ns ? COMPARE(y->end_ns, x->end_ns) : COMPARE(x->job, y->job);
}

/* Finds the spans in which each job had no child. `lives` are sorted by their starts. */
static void find_childless_spans(const struct jobs *jobs, const span_vec *lives, span_vec *ret)
{
	/* For each job, when the last of the children that have been seen so far ends. */
	_cleanup_free_ uint64_t *free_from_ns = xcalloc(jobs->all.count, sizeof(*free_from_ns));
	vec_foreach(life, lives) {
		const struct profile_process *parent = jobs->all.items[life->job].process->parent;
		if (!parent)
			continue;
		uint32_t index = index_of(jobs, parent);
		vec_add(ret, clip(life_of(jobs, index), MIN(free_from_ns[index], life->start_ns), life->start_ns));
		free_from_ns[index] = MAX(free_from_ns[index], life->end_ns);
	}
	vec_foreach(life, lives)
		vec_add(ret, clip(*life, free_from_ns[life->job], life->end_ns));
}

/* Finds the spans in which each job ran, and which jobs were idle in them. */
static void find_running_spans(const struct jobs *jobs, const span_vec *lives, span_vec *ret, bool *is_idle)
{
	_cleanup_vec_ span_vec childless = { 0 };
	_cleanup_free_ uint64_t *childless_ns = xcalloc(jobs->all.count, sizeof(*childless_ns));
	_cleanup_free_ bool *is_working_parent = xcalloc(jobs->all.count, sizeof(bool));
	find_childless_spans(jobs, lives, &childless);
	vec_foreach(span, &childless)
		childless_ns[span->job] += span->end_ns - span->start_ns;

	vec_foreach(life, lives) {
		double cpu_ns = (double)jobs->all.items[life->job].cpu_ns, own_ns = (double)childless_ns[life->job];
		double with_children_ns = (double)(life->end_ns - life->start_ns) - own_ns;
		is_working_parent[life->job] = cpu_ns - own_ns > WORKING_PARENT_SHARE * with_children_ns;
		is_idle[life->job] = cpu_ns < IDLE_SHARE * own_ns;
		if (is_working_parent[life->job])
			vec_add(ret, *life);
	}
	vec_foreach(span, &childless)
		if (!is_working_parent[span->job])
			vec_add(ret, *span);
}

static void add_stretch(struct jobs *jobs, const struct job *job, uint64_t start_ns, uint64_t end_ns)
{
	if (!job->is_selected || start_ns == end_ns)
		return;
	jobs->alone_ns += end_ns - start_ns;
	size_t count = jobs->stretches.count;
	if (count > 0 && jobs->stretches.items[count - 1].job == job &&
	    jobs->stretches.items[count - 1].end_ns == start_ns)
		jobs->stretches.items[count - 1].end_ns = end_ns;
	else
		vec_add(&jobs->stretches, { job, start_ns, end_ns });
}

static void add_selected_stretches(const struct time_selection *time, struct jobs *jobs, struct span alone)
{
	for (size_t i = time_selection_span_after(time, alone.start_ns);
	     i < time->spans.count && time->spans.items[i].start_ns < alone.end_ns; i++) {
		struct span part = clip(alone, time->spans.items[i].start_ns, time->spans.items[i].end_ns);
		add_stretch(jobs, &jobs->all.items[alone.job], part.start_ns, part.end_ns);
	}
}

static void find_stretches(const struct time_selection *time, struct jobs *jobs, const edge_vec *edges,
			   const bool *is_idle)
{
	/* The exclusive or of the running jobs' indexes is the index itself while there is only one. */
	struct running {
		size_t count;
		uint32_t indexes;
	} busy = { 0 }, idle = { 0 };
	uint64_t since_ns = 0;
	vec_foreach(edge, edges) {
		struct running counted = busy.count > 0 ? busy : idle;
		if (counted.count == 1)
			add_selected_stretches(time, jobs, (struct span){ counted.indexes, since_ns, edge->time_ns });
		struct running *changed = is_idle[edge->job] ? &idle : &busy;
		changed->count = edge->is_start ? changed->count + 1 : changed->count - 1;
		changed->indexes ^= edge->job;
		since_ns = edge->time_ns;
	}
}

static void measure(const struct summary *summary, struct jobs *jobs, const span_vec *lives)
{
	_cleanup_vec_ span_vec running = { 0 };
	_cleanup_vec_ edge_vec edges = { 0 };
	_cleanup_free_ bool *is_idle = xcalloc(jobs->all.count, sizeof(bool));
	find_running_spans(jobs, lives, &running, is_idle);
	vec_foreach(span, &running) {
		struct span seen = clip(*span, summary->time.from_ns, summary->time.to_ns);
		struct job *job = &jobs->all.items[span->job];
		job->ran_ns += time_selection_overlap_ns(&summary->time, seen.start_ns, seen.end_ns);
		if (job->is_selected && seen.start_ns < seen.end_ns)
			vec_add(&jobs->runs, { job, seen.start_ns, seen.end_ns });
		add_edges(&edges, seen);
	}
	vec_sort(&edges, compare_edges);
	find_stretches(&summary->time, jobs, &edges, is_idle);
}

static int compare_ends(const void *a, const void *b)
{
	const struct span *x = a, *y = b;
	return x->end_ns != y->end_ns ? COMPARE(x->end_ns, y->end_ns) : COMPARE(x->job, y->job);
}

/* A job goes below its parent if it fits there, and otherwise takes a free lane. So a driver and its compiler share a
 * lane, and a build has about as many lanes as it ran jobs at once. */
static void assign_lanes(struct jobs *jobs, const span_vec *lives)
{
	_cleanup_free_ struct {
		bool is_placed, holds_lane;
		uint64_t free_from_ns; /* when the last child that was put below it ends */
	} *places = xcalloc(jobs->all.count, sizeof(*places));
	_cleanup_vec_ span_vec by_end = { 0 };
	_cleanup_vec_ u32_vec free_lanes = { 0 };
	vec_append(&by_end, lives->items, lives->count);
	vec_sort(&by_end, compare_ends);
	size_t ended = 0;
	uint32_t lane_count = 0;
	vec_foreach(life, lives) {
		struct job *job = &jobs->all.items[life->job];
		if (!job->is_selected)
			continue;
		for (; ended < by_end.count && by_end.items[ended].end_ns < life->start_ns; ended++)
			if (places[by_end.items[ended].job].holds_lane)
				vec_add(&free_lanes, jobs->all.items[by_end.items[ended].job].lane);

		uint32_t parent = job->process->parent ? index_of(jobs, job->process->parent) : life->job;
		if (places[parent].is_placed && places[parent].free_from_ns <= life->start_ns &&
		    life->end_ns <= life_of(jobs, parent).end_ns) {
			job->lane = jobs->all.items[parent].lane;
			places[parent].free_from_ns = life->end_ns;
		} else {
			job->lane = free_lanes.count > 0 ? free_lanes.items[--free_lanes.count] : lane_count++;
			places[life->job].holds_lane = true;
		}
		places[life->job].is_placed = true;
	}
}

static int compare_jobs(const void *a, const void *b)
{
	const struct job *x = *(const struct job *const *)a, *y = *(const struct job *const *)b;
	return x->ran_ns != y->ran_ns ? COMPARE(y->ran_ns, x->ran_ns) : COMPARE(x, y);
}

static int compare_stretches(const void *a, const void *b)
{
	const struct stretch *x = a, *y = b;
	uint64_t x_ns = x->end_ns - x->start_ns, y_ns = y->end_ns - y->start_ns;
	return x_ns != y_ns ? COMPARE(y_ns, x_ns) : COMPARE(x->start_ns, y->start_ns);
}

void jobs_find(const struct summary *summary, struct jobs *ret)
{
	*ret = (struct jobs){ 0 };
	select_jobs(summary, ret);
	if (!summary->profile->has_jobs)
		return;
	_cleanup_vec_ span_vec lives = { 0 };
	for (uint32_t i = 0; i < ret->all.count; i++)
		vec_add(&lives, life_of(ret, i));
	vec_sort(&lives, compare_starts);
	measure(summary, ret, &lives);
	assign_lanes(ret, &lives);

	vec_foreach(life, &lives)
		if (ret->all.items[life->job].is_selected)
			vec_add(&ret->earliest, &ret->all.items[life->job]);
	vec_append(&ret->longest, ret->earliest.items, ret->earliest.count);
	vec_sort(&ret->longest, compare_jobs);
	vec_sort(&ret->stretches, compare_stretches);
}

void jobs_clear(struct jobs *jobs)
{
	vec_free(&jobs->all);
	vec_free(&jobs->longest);
	vec_free(&jobs->earliest);
	vec_free(&jobs->runs);
	vec_free(&jobs->stretches);
}

const char *jobs_absence(const struct profile *profile)
{
	if (!profile->has_checkpoint)
		return "The trial has stored nothing yet. Record for longer.";
	return "This profile has no parents, times or command lines of processes, since an older hotasmd recorded it. "
	       "Upgrade and restart the daemon, and record again with \"hotasmctl run -- COMMAND\" or with --tree.";
}
