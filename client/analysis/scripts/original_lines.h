/* Gives JavaScript frames the files and lines that they were compiled from, such as TypeScript's, by the source maps of
 * the user's own scripts. A map is used only if the script beside it fits the positions in the profile. Where it is
 * not, or where it has no line, a frame keeps its place in the script. */
#pragma once

#include "client/analysis/view.h"
#include "client/profile/profile.h"

/* Changes the profiles, which can then be shown but not saved, and adds to their warnings. They are the runs of one
 * comparison, or a single one: if a script has changed since one of them, none gets original lines, so that their
 * functions can still be paired. */
void original_lines_apply(struct profile *const *profiles, size_t count, const struct view *view);
