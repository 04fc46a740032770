/* The diff of two result folders of the JMH plugin, which names its profiles BENCHMARK-MODE-PARAMETERS-forkN.hotasm.
 * Each benchmark is compared with its namesake, and its forks are the runs. */
#pragma once

#include "client/commands/options.h"
#include "client/profile/profile.h"

/* Whether the files of both sides are the plugin's results: those of two folders, or of several benchmarks. Files of
 * one benchmark a side that the user named are left to be compared as any files are, even if the two differ. */
bool result_folders_match(const argument_vec names[2], bool are_folders);

/* Writes one report with each benchmark's diff, and returns one exit status: that of a gate if any benchmark fails it,
 * or else that of a benchmark that could not be compared. Logs its own failures. */
int result_folders_diff(const struct options *options, const argument_vec names[2]);
