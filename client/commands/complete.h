/* Candidates for the shells' completion, one on each line. The shell picks those that fit what has been typed. */
#pragma once

void complete_pids(void);
void complete_trials(const char *socket_path);
