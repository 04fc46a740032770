/* The line table of cold code, which grows by one sampled instruction at a time. */
#include "tests/unit/test.h"

#include "daemon/resolver/profile/catalog.h"

#define INSTRUCTIONS 16
#define INSTRUCTION_BYTES 3

TEST(lines_inserted_in_any_order_cover_just_their_instructions)
{
	/* An odd stride visits every instruction once. */
	for (uint32_t stride = 1; stride < INSTRUCTIONS; stride += 2) {
		struct code code = { .size = INSTRUCTIONS * INSTRUCTION_BYTES };
		uint32_t frames[INSTRUCTIONS] = { 0 };
		for (uint32_t step = 1; step <= INSTRUCTIONS; step++) {
			uint32_t index = step * stride % INSTRUCTIONS;
			frames[index] = step % 5;
			code_insert_line(&code, index * INSTRUCTION_BYTES, INSTRUCTION_BYTES, frames[index]);
			for (uint32_t offset = 0; offset < code.size; offset++)
				assert_int_equal(code_frame_at(&code, offset), frames[offset / INSTRUCTION_BYTES]);
			for (size_t i = 1; i < code.line_offsets.count; i++)
				assert_true(code.line_offsets.items[i - 1] < code.line_offsets.items[i]);
			assert_true(code.line_offsets.items[code.line_offsets.count - 1] < code.size);
		}
		vec_free(&code.line_offsets);
		vec_free(&code.line_frames);
	}
}
