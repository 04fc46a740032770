/* Own code: the files of a profile that are the user's, as against libraries'. They are those under the view's source
 * roots. Nothing is looked up on disk until a frame is asked about, and then each file only once. */
#pragma once

#include "client/analysis/source/source_search.h"

/* The profile and the view must outlive the result. */
struct own_code *own_code_new(const struct profile *profile, const struct view *view);
void own_code_free(struct own_code *own);
DEFINE_CLEANUP(struct own_code *, own_code_free)

/* Whether a frame's file is the user's own. False for frame 0. */
bool own_code_has_frame(struct own_code *own, uint32_t frame);

/* The innermost frame of an inline chain that is a line of the user's own, or 0. */
uint32_t own_code_innermost(struct own_code *own, uint32_t frame);

/* Where a frame's file is, or why that is not known. Frames of one file get one pointer, which lives as long as `own`.
 */
const struct source_place *own_code_place(struct own_code *own, uint32_t frame);

const struct source_search *own_code_search(const struct own_code *own);
