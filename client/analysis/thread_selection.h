/* Decides which threads --thread, --process and --container select.
 *
 * The kernel keeps only 15 bytes of a name. A thread has its whole name only if a runtime gave it, and the kernel's is
 * then kept beside it. Whole names come first: if one matches, nothing is selected by a name that may have been cut. */
#pragma once

#include "client/analysis/view.h"
#include "client/analysis/warnings/warning_list.h"
#include "client/profile/profile.h"

/* The threads whose selection is in doubt. */
struct thread_selection {
	size_t by_kernel_name;  /* selected by a cut name, although their whole names do not match */
	size_t by_beginning;    /* selected because --thread begins with all that is known of their names */
	size_t left_out;        /* likewise matching, but not selected, since some whole name matches */
	const char *whole_name; /* of one of those that are counted in by_kernel_name */
};

/* Sets an element of `is_selected` for each thread of the profile. */
struct thread_selection thread_selection_make(const struct profile *profile, const struct view *view,
					      bool *is_selected);

/* Whether --process and --container, if they are given, match a process. */
bool thread_selection_has_process(const struct profile *profile, const struct view *view,
				  const struct profile_process *process);

/* Warns if the selection rests on names that were cut. */
void thread_selection_warn(const struct thread_selection *selection, warning_vec *warnings);
