/* Splits what a resolver sends back along its socket into signals (enum resolver_signal), however it is cut up. */
#pragma once

#include "common/cursor.h"
#include "daemon/messages.h"

/* It starts as zeroes. */
struct signal_reader {
	struct plan_message message; /* whole once SIGNAL_PLAN has been returned, and not checked */
	size_t missing_bytes;        /* of that */
};

/* Takes the next signal from the input, which may be any byte. Returns -EAGAIN once the input is used up. */
int signal_reader_next(struct signal_reader *reader, struct cursor *input);
