#include "daemon/sampler/resolvers/signal_reader.h"

int signal_reader_next(struct signal_reader *reader, struct cursor *input)
{
	if (reader->missing_bytes == 0) {
		uint8_t signal;
		if (cursor_read(input, &signal) < 0)
			return -EAGAIN;
		if (signal != SIGNAL_PLAN)
			return signal;
		reader->missing_bytes = sizeof(reader->message);
	}
	size_t size = MIN(input->left, reader->missing_bytes);
	cursor_copy(input, (uint8_t *)&reader->message + sizeof(reader->message) - reader->missing_bytes, size);
	reader->missing_bytes -= size;
	return reader->missing_bytes == 0 ? SIGNAL_PLAN : -EAGAIN;
}
