/* The input of "start --control": a line for each pause, resumption and mark. A program that profiles itself can steer
 * its trial so without starting a process, which would be sampled. Each line but an empty one is answered on standard
 * output, with "ok" once it holds, or with "failed" after a message on standard error. */
#pragma once

#include "client/commands/daemon_connection.h"

/* Several times what the longest name of a phase needs. */
#define MAX_CONTROL_LINE_BYTES 256

/* All zeroes is ready for use. */
struct control_lines {
	char line[MAX_CONTROL_LINE_BYTES + 1];
	size_t length; /* of the line so far, which may be past the limit */
};

/* Reads once, and obeys the lines that are then whole. Returns false at the end of the input. */
bool control_lines_read(struct control_lines *lines, int fd, struct daemon_connection *connection, const char *trial);
