/* The input is a byte that says how much arrives at once, and then what a resolver writes to its sampler. */
#include "tests/fuzz/fuzz.h"

#include <fcntl.h>

#include "common/os/io.h"
#include "daemon/profile_header.h"
#include "daemon/sampler/resolvers/profile_sink.h"

#define LIMIT_BYTES 300

/* The store must hold the profile that comes next in the stream, and nothing of a later one. */
static void check_stored(int store_fd, struct cursor *stream)
{
	uint64_t size = 0;
	struct cursor expected = { 0 };
	struct profile_header header = { 0 };
	_cleanup_vec_ byte_vec stored = { 0 };
	bool is_whole = cursor_read(stream, &size) == 0 && cursor_take(stream, size, &expected) == 0 &&
			io_read_file(store_fd, "1.profile", sizeof(header) + LIMIT_BYTES, &stored) == 0;
	struct cursor file = cursor_of(stored.items, stored.count);
	is_whole = is_whole && cursor_read(&file, &header) == 0;
	assert(is_whole && file.left == size && memcmp(file.at, expected.at, size) == 0);
	assert(header.profile_bytes == size && header.checksum == profile_header_checksum(0, expected.at, size));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct cursor input = cursor_of(data, size), piece;
	uint8_t step;
	int ends[2];
	if (cursor_read(&input, &step) < 0 || pipe2(ends, O_NONBLOCK | O_CLOEXEC) < 0)
		return 0;
	_cleanup_close_ int from = ends[0], to = ends[1], store_fd = open(fuzz_directory(), O_PATH | O_CLOEXEC);
	struct profile_sink sink = PROFILE_SINK(store_fd, 1, LIMIT_BYTES);
	struct cursor stream = input;
	int r = 0;
	while (r >= 0) {
		if (r == 0 && cursor_take(&input, MIN(input.left, step + 1U), &piece) == 0 && piece.left > 0)
			io_write_all(to, piece.at, piece.left);
		else if (r == 0)
			closep(&to);
		r = profile_sink_read(&sink, from);
		if (r > 0)
			check_stored(store_fd, &stream);
	}
	assert(r == -EPIPE || r == -EFBIG);
	profile_sink_discard(&sink);
	assert(faccessat(store_fd, "1.partial", F_OK, 0) < 0);
	return 0;
}
