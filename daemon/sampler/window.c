#include "daemon/sampler/window.h"

/* The window holds up to one step more than was asked. A step has each runtime read its threads again, so those of a
 * short window are fewer. */
#define STEPS_PER_WINDOW 16
#define STEPS_PER_SHORT_WINDOW 4
#define SHORT_STEP_NS NS_PER_S
/* A collection takes time in proportion to all that a resolver holds, and code that it frees must be read again if it
 * returns. Until then, what has been dropped still takes memory. */
#define COLLECTIONS_PER_WINDOW 2
#define MAX_COLLECTION_INTERVAL_NS (60 * NS_PER_S)

void window_init(struct window *window, uint64_t keep_ns)
{
	*window = (struct window){ keep_ns };
	vec_add(&window->cuts, { .is_step = true });
}

void window_clear(struct window *window)
{
	vec_free(&window->cuts);
}

bool window_is_step_due(const struct window *window, uint64_t time_ns)
{
	uint64_t short_step_ns = MIN(window->keep_ns / STEPS_PER_SHORT_WINDOW, SHORT_STEP_NS);
	uint64_t step_ns = MAX(window->keep_ns / STEPS_PER_WINDOW, short_step_ns);
	return window->keep_ns != 0 && time_ns >= window->stepped_ns + step_ns;
}

static void drop_old_cuts(struct window *window, uint64_t unwanted_ns)
{
	uint64_t running_ns = window->cuts.items[window->cuts.count - 1].running_ns;
	size_t first = 0;
	for (size_t i = 1; i < window->cuts.count; i++) {
		const struct cut *cut = &window->cuts.items[i];
		bool is_old = window->keep_ns != 0 && running_ns - cut->running_ns >= window->keep_ns;
		if (is_old || cut->time_ns <= unwanted_ns)
			first = i;
	}
	vec_remove(&window->cuts, 0, first);
}

/* The index of a cut that the latest has made needless, or 0: the oldest of too many ends of ranges, or a step that was
 * made in the same pause. */
static size_t find_needless_cut(const struct window *window)
{
	const struct cut *latest = &window->cuts.items[window->cuts.count - 1];
	size_t range_ends = !latest->is_step;
	for (size_t i = window->cuts.count - 1; i-- > 1;) {
		const struct cut *cut = &window->cuts.items[i];
		if (cut->is_step && latest->is_step && cut->running_ns == latest->running_ns)
			return i;
		if (!cut->is_step && ++range_ends > MAX_RANGE_STARTS)
			return i;
	}
	return 0;
}

/* Returns the time before which tasks without samples may be freed, or 0 if no collection is due. A pause keeps the
 * window where it is, but processes still come and go. */
static uint64_t plan_collection(struct window *window, uint64_t time_ns)
{
	uint64_t interval_ns = MIN(window->keep_ns / COLLECTIONS_PER_WINDOW, MAX_COLLECTION_INTERVAL_NS);
	uint64_t long_ago_ns = time_ns - MIN(time_ns, 2 * window->keep_ns);
	uint64_t before_ns = MAX(window->cuts.items[0].time_ns, long_ago_ns);
	if (window->keep_ns == 0 || before_ns == 0 || time_ns < window->collected_ns + interval_ns)
		return 0;
	window->collected_ns = time_ns;
	return before_ns;
}

struct cut_record window_cut(struct window *window, const struct cut *cut, uint64_t unwanted_ns)
{
	struct cut_record record = { cut->time_ns };
	if (cut->is_step)
		window->stepped_ns = cut->time_ns;
	/* The trial's time stands still during its delay, and after its end. */
	if (cut->time_ns > window->cuts.items[window->cuts.count - 1].time_ns)
		vec_add(&window->cuts, *cut);
	drop_old_cuts(window, unwanted_ns);
	size_t needless = find_needless_cut(window);
	if (needless) {
		record.undone_ns = window->cuts.items[needless].time_ns;
		vec_remove(&window->cuts, needless, 1);
	}
	record.keep_from_ns = window->cuts.items[0].time_ns;
	record.collect_before_ns = plan_collection(window, cut->time_ns);
	return record;
}

const struct cut *window_find(const struct window *window, uint64_t time_ns)
{
	return &window->cuts.items[partition_point(window->cuts.items, window->cuts.count - 1, it->time_ns < time_ns)];
}

static uint64_t gain(uint64_t before, uint64_t after)
{
	return after - MIN(before, after);
}

struct checkpoint_record window_span(const struct cut *since, const struct cut *until)
{
	struct checkpoint_record record = { .elapsed_ns = gain(since->running_ns, until->running_ns),
					    .tally_count = until->totals.tally_count,
					    .time_ns = until->time_ns,
					    .since_ns = since->time_ns };
	for (size_t i = 0; i < MAX_EVENTS; i++)
		record.events[i].lost = gain(since->totals.lost[i], until->totals.lost[i]);
	for (size_t i = 0; i < record.tally_count; i++) {
		const struct event_tally *before = &since->totals.tallies[i];
		struct event_tally *tally = &record.tallies[i];
		*tally = until->totals.tallies[i];
		tally->count = gain(before->count, tally->count);
		tally->enabled_ns = gain(before->enabled_ns, tally->enabled_ns);
		tally->running_ns = gain(before->running_ns, tally->running_ns);
	}
	return record;
}
