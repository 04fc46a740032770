#include "client/analysis/thread_selection.h"

#include <fnmatch.h>

#include "common/quantity.h"

#define KERNEL_NAME_BYTES 15

enum match {
	MATCH_NONE,
	MATCH_PLAIN,       /* by its id, or by the kernel's name where there is no other */
	MATCH_WHOLE_NAME,  /* by the name that its runtime gave */
	MATCH_KERNEL_NAME, /* only by the kernel's name, although it has a whole one */
	MATCH_BEGINNING,   /* its name may have been cut, and what is wanted begins with it */
};

static bool matches_name(const char *wanted, const char *name)
{
	return streq(wanted, name) || fnmatch(wanted, name, 0) == 0;
}

static enum match match_task(const char *wanted, uint32_t id, const char *name, const char *kernel_name)
{
	uint64_t number;
	if (!wanted)
		return MATCH_PLAIN;
	if (quantity_parse_count(wanted, &number) == 0)
		return number == id ? MATCH_PLAIN : MATCH_NONE;
	if (matches_name(wanted, name))
		return kernel_name ? MATCH_WHOLE_NAME : MATCH_PLAIN;
	if (kernel_name)
		return matches_name(wanted, kernel_name) ? MATCH_KERNEL_NAME : MATCH_NONE;
	return strlen(name) == KERNEL_NAME_BYTES && starts_with(wanted, name) ? MATCH_BEGINNING : MATCH_NONE;
}

static bool matches_container(const char *wanted, const struct container *container)
{
	return matches_name(wanted, container->name) || matches_name(wanted, container->cgroup) ||
	       (container->id && streq(wanted, container->id)) || (container->pod && streq(wanted, container->pod));
}

bool thread_selection_has_process(const struct profile *profile, const struct view *view,
				  const struct profile_process *process)
{
	if (view->container && !profile->has_containers)
		return false;
	if (view->container && !matches_container(view->container, profile_container(profile, process->container)))
		return false;
	return match_task(view->process, process->pid, process->name, NULL) != MATCH_NONE;
}

static enum match match_thread(const struct profile *profile, const struct view *view,
			       const struct profile_thread *thread)
{
	if (!thread_selection_has_process(profile, view, profile_process(profile, thread->process)))
		return MATCH_NONE;
	return match_task(view->thread, thread->tid, thread->name, thread->kernel_name);
}

/* Returns whether a thread is selected, and counts it if that is in doubt. */
static bool decide(struct thread_selection *selection, const struct profile_thread *thread, enum match match,
		   bool has_whole_match)
{
	if (match != MATCH_KERNEL_NAME && match != MATCH_BEGINNING)
		return match != MATCH_NONE;
	if (has_whole_match) {
		selection->left_out += match == MATCH_BEGINNING;
		return false;
	}
	selection->by_beginning += match == MATCH_BEGINNING;
	if (match == MATCH_KERNEL_NAME && strlen(thread->kernel_name) >= KERNEL_NAME_BYTES) {
		selection->by_kernel_name++;
		selection->whole_name = thread->name;
	}
	return true;
}

struct thread_selection thread_selection_make(const struct profile *profile, const struct view *view, bool *is_selected)
{
	struct thread_selection selection = { 0 };
	bool has_whole_match = false;
	vec_foreach(thread, &profile->threads)
		has_whole_match |= match_thread(profile, view, thread) == MATCH_WHOLE_NAME;
	for (size_t i = 0; i < profile->threads.count; i++) {
		const struct profile_thread *thread = profile_thread(profile, i);
		is_selected[i] = decide(&selection, thread, match_thread(profile, view, thread), has_whole_match);
	}
	return selection;
}

static const char *plural(size_t count)
{
	return count == 1 ? "" : "s";
}

void thread_selection_warn(const struct thread_selection *selection, warning_vec *warnings)
{
	if (selection->by_kernel_name)
		warnings_add(warnings, "cut-thread-name",
			     "--thread matches no whole name. It selects %zu thread%s by the 15 bytes that the kernel "
			     "keeps, such as \"%s\". To be exact, give a whole name or a pattern.",
			     selection->by_kernel_name, plural(selection->by_kernel_name), selection->whole_name);
	if (selection->by_beginning)
		warnings_add(warnings, "cut-thread-name",
			     "--thread selects %zu thread%s of whose name only the first 15 bytes are known, so the "
			     "rest may differ. To be exact, give a tid.",
			     selection->by_beginning, plural(selection->by_beginning));
	if (selection->left_out)
		warnings_add(warnings, "cut-thread-name",
			     "--thread leaves out %zu thread%s of whose name only the first 15 bytes are known, "
			     "although those match. To include such threads, give those 15 bytes and a *.",
			     selection->left_out, plural(selection->left_out));
}
