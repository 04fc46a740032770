/* Why own lines are missing from a report, or may not be the lines that ran. */
#pragma once

#include "client/analysis/source/own_lines.h"
#include "client/analysis/source/source_files.h"
#include "client/analysis/warnings/warning_list.h"

/* Appends a warning about a file that matches several under the roots. With `files`, which is for a report that was
 * asked for source, it also says what to record or pass, and checks the text of each own file against the profile. */
void own_warnings_find(const struct summary *summary, const struct own_lines *lines, struct source_files *files,
		       warning_vec *warnings);
