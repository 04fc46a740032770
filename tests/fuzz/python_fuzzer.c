/* The input picks a version of CPython, and is then a list of changes to its memory and to a sample's frames. */

#include "tests/fuzz/fuzz.h"
#include "tests/unit/fake_python.h"

#define CODES 4
#define FRAMES 8

struct damage {
	uint8_t flags, size;
	uint16_t offset;
};

enum {
	CHANGES_FRAMES = 1, /* otherwise the memory */
	STAMPS_AGAIN = 2,
};

static void take_sample(struct fake_python *fake, const struct captured_frame *frames, unsigned choice)
{
	static const char *const stacks[] = { "memcpy eval PyCall qsort eval py::f eval PyMain start", "eval",
					      "PyCall [truncated]", "eval qsort eval [truncated]" };
	const char *native = stacks[choice % ARRAY_SIZE(stacks)];
	_cleanup_free_ char *stack = fake_python_stack(fake, native, cursor_of(frames, FRAMES * sizeof(*frames)),
						       CAPTURE_WHOLE + choice / ARRAY_SIZE(stacks) % 3);
	/* The sampled instruction is never lost. */
	assert(strncmp(stack, native, strcspn(native, " ")) == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct cursor input = cursor_of(data, size), bytes;
	uint8_t build = 0;
	cursor_read(&input, &build);
	build %= 8;
	_cleanup_(fake_python_freep) struct fake_python *fake =
		fake_python_new(build < 6 ? 9 + build : 7 + build, build >= 6);
	python_layout_agrees(fake->interpreter.layout, input);
	python_layout_is_free_threaded(input);
	struct captured_frame frames[FRAMES];
	for (int i = 0; i < FRAMES; i++) {
		fake_python_put_code(fake, FAKE_PYTHON_CODE(i % CODES), i % 2 ? "caf\xe9" : "function");
		frames[i] = fake_python_frame(fake, FAKE_PYTHON_CODE(i % CODES), i);
		frames[i].address = FAKE_PYTHON_IN_FRAME(i);
		frames[i].is_entry = i % 3 == 1;
	}

	struct damage change;
	while (cursor_read(&input, &change) == 0 && cursor_take(&input, change.size % 32, &bytes) == 0) {
		size_t offset =
			change.offset % (change.flags & CHANGES_FRAMES ? sizeof(frames) : FAKE_PYTHON_CODE(CODES));
		if (change.flags & CHANGES_FRAMES)
			cursor_copy(&bytes, (uint8_t *)frames + offset, MIN(bytes.left, sizeof(frames) - offset));
		else
			fake_python_write(fake, offset, bytes.at, bytes.left);
		for (size_t i = 0; i < FRAMES && change.flags & STAMPS_AGAIN; i++)
			frames[i].stamp = fake_python_frame(fake, frames[i].code, 0).stamp;
		take_sample(fake, frames, change.flags >> 2);
		if (!fake->interpreter.layout) /* it has been refused */
			break;
	}
	return 0;
}
