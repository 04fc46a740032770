/* Adds names, lines and inlining to finished profiles, from the files of --symbols and then from debuginfod. Only
 * modules that have samples and lack names or lines are looked for, the hottest first. */
#pragma once

#include "client/analysis/view.h"

/* Replaces the bytes of each profile file for which something was found. Whatever fails costs only a warning. With no
 * paths and no servers, it does not even read the profiles. */
void symbolize(const word_vec *paths, byte_vec *files, size_t file_count);
