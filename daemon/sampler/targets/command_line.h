/* Copies the command line of a followed process to its resolver, unread.
 *
 * No sideband record has a command line, so it comes from /proc a little after the fork or exec, when the process may
 * be running another program or may have ended. It is therefore forgotten whenever a record casts doubt on it, and
 * stays unknown unless it can be copied again. */
#pragma once

#include "daemon/sampler/targets/followed.h"

/* Copies the command line if it is still wanted and can be had now. Returns how many bytes were queued. */
size_t command_line_copy(struct followed *process);
