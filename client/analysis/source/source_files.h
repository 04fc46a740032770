/* Lines of the source files that a profile names, read with the client's own rights from the view's source roots. */
#pragma once

#include "client/analysis/view.h"
#include "client/profile/profile.h"

struct source_files *source_files_new(const struct profile *profile, const struct view *view);
void source_files_free(struct source_files *files);
DEFINE_CLEANUP(struct source_files *, source_files_free)

/* The sanitized text of a frame's line, or NULL. The caller frees it. */
char *source_files_line(struct source_files *files, uint32_t frame_id);

/* Warnings about the files that were asked for, one for each call, until it returns NULL. The caller frees each. */
char *source_files_next_warning(struct source_files *files);
