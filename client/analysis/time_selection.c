#include "client/analysis/time_selection.h"

#include "common/text.h"

#define MAX_LISTED_PHASES 30

/* Returns a flag for each phase. A pattern is tried only if no phase has that very name. */
static bool *match_phases(const struct profile *profile, const char *pattern)
{
	size_t count = profile->time.phase_names.count;
	bool *is_selected = xcalloc(count, sizeof(bool)), has_exact_match = false;
	if (!pattern)
		return memset(is_selected, true, count * sizeof(bool));
	_cleanup_free_ char *wanted = text_sanitize(pattern);
	for (uint32_t phase = PHASE_NONE + 1; phase < count; phase++) {
		is_selected[phase] = streq(wanted, profile_phase_name(profile, phase));
		has_exact_match |= is_selected[phase];
	}
	for (uint32_t phase = PHASE_NONE + 1; phase < count && !has_exact_match; phase++)
		is_selected[phase] = fnmatch(wanted, profile_phase_name(profile, phase), 0) == 0;
	return is_selected;
}

static char *list_phases(const struct profile *profile)
{
	size_t count = profile->time.phase_names.count - 1, listed = MIN(count, MAX_LISTED_PHASES);
	char *list = xstrdup("");
	for (uint32_t phase = 1; phase <= listed; phase++) {
		_cleanup_free_ char *before = list;
		list = xasprintf("%s%s\"%s\"", before, phase > 1 ? ", " : "", profile_phase_name(profile, phase));
	}
	if (listed == count)
		return list;
	_cleanup_free_ char *first = list;
	return xasprintf("%s and %zu more, which --format json lists", first, count - listed);
}

char *time_selection_check(const struct profile *profile, const struct view *view)
{
	_cleanup_free_ bool *is_selected = match_phases(profile, view->phase);
	if (memchr(is_selected, true, profile->time.phase_names.count))
		return NULL;
	_cleanup_free_ char *wanted = text_sanitize(view->phase), *list = list_phases(profile);
	const char *where = profile_time_lacks_start(&profile->time) ? " in the time that it still holds" : "";
	if (!profile_time_has_phases(&profile->time))
		return xasprintf(
			"has no phase \"%s\"%s, nor any other. Begin one with \"hotasmctl mark NAME\" while the "
			"trial runs.",
			wanted, where);
	return xasprintf("has no phase \"%s\"%s. Its phases are %s.", wanted, where, list);
}

static uint64_t round_to_bucket(const struct profile *profile, uint64_t time_ns)
{
	uint64_t width_ns = profile->bucket_ns;
	if (time_ns >= profile->time.end_ns || width_ns == 0)
		return profile->time.end_ns;
	if (time_ns <= profile->time.start_ns)
		return profile->time.start_ns;
	uint64_t edge_ns = (time_ns + width_ns / 2) / width_ns * width_ns;
	return MIN(MAX(edge_ns, profile->time.start_ns), profile->time.end_ns);
}

/* However short --last is, it gets the last bucket. */
static uint64_t start_of_last(const struct profile *profile, uint64_t last_ns)
{
	uint64_t end_ns = profile->time.end_ns;
	uint64_t last_bucket_ns = profile->bucket_ns && end_ns ? (end_ns - 1) % profile->bucket_ns + 1 : 0;
	return end_ns - MIN(MAX(last_ns, last_bucket_ns), end_ns);
}

static void select_window(const struct profile *profile, const struct view *view, struct time_selection *selection)
{
	const struct profile_time *time = &profile->time;
	selection->from_ns =
		round_to_bucket(profile, view->last_ns ? start_of_last(profile, view->last_ns) : view->from_ns);
	selection->to_ns = MAX(round_to_bucket(profile, view->to_ns), selection->from_ns);
	selection->has_window = selection->to_ns - selection->from_ns < profile->elapsed_ns;
	for (size_t bucket = 0; bucket < MAX_BUCKETS; bucket++) {
		uint64_t start_ns = MAX(time->first_bucket_ns + bucket * profile->bucket_ns, time->start_ns);
		selection->is_bucket_selected[bucket] =
			start_ns >= selection->from_ns && (start_ns < selection->to_ns || view->to_ns == UINT64_MAX);
	}
}

static void select_epochs(const struct profile *profile, const struct view *view, struct time_selection *selection)
{
	_cleanup_free_ bool *is_phase_selected = match_phases(profile, view->phase);
	selection->is_epoch_selected = xcalloc(profile->time.epochs.count, sizeof(bool));
	vec_foreach(epoch, &profile->time.epochs) {
		if (!is_phase_selected[epoch->phase]) {
			selection->has_other_phases = true;
			continue;
		}
		selection->is_epoch_selected[epoch - profile->time.epochs.items] = true;
		uint64_t start_ns = MAX(epoch->start_ns, selection->from_ns);
		uint64_t end_ns = MIN(epoch->end_ns, selection->to_ns);
		if (start_ns >= end_ns)
			continue;
		vec_add(&selection->spans, { start_ns, end_ns, selection->duration_ns, epoch });
		selection->duration_ns += end_ns - start_ns;
	}
}

void time_selection_make(const struct profile *profile, const struct view *view, struct time_selection *ret)
{
	*ret = (struct time_selection){ 0 };
	select_window(profile, view, ret);
	select_epochs(profile, view, ret);
}

void time_selection_clear(struct time_selection *selection)
{
	vec_free(&selection->spans);
	free(selection->is_epoch_selected);
}

size_t time_selection_span_after(const struct time_selection *selection, uint64_t time_ns)
{
	return vec_partition_point(&selection->spans, it->end_ns <= time_ns);
}

static uint64_t selected_before(const struct time_selection *selection, uint64_t time_ns)
{
	size_t index = time_selection_span_after(selection, time_ns);
	if (index == selection->spans.count)
		return selection->duration_ns;
	const struct time_span *span = &selection->spans.items[index];
	return span->earlier_ns + (MAX(time_ns, span->start_ns) - span->start_ns);
}

uint64_t time_selection_overlap_ns(const struct time_selection *selection, uint64_t start_ns, uint64_t end_ns)
{
	return selected_before(selection, end_ns) - selected_before(selection, start_ns);
}

uint64_t time_selection_start_unix_ns(const struct time_selection *selection, const struct profile *profile)
{
	uint64_t start_ns = selection->spans.count ? selection->spans.items[0].start_ns : selection->from_ns;
	return profile_time_unix_ns(&profile->time, start_ns, true);
}

uint64_t time_selection_end_unix_ns(const struct time_selection *selection, const struct profile *profile)
{
	size_t count = selection->spans.count;
	if (count == 0)
		return time_selection_start_unix_ns(selection, profile);
	return profile_time_unix_ns(&profile->time, selection->spans.items[count - 1].end_ns, false);
}
