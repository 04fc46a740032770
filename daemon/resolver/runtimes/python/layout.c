/* Follows Include/cpython/{code,pystate,unicodeobject}.h and Include/internal/pycore_{runtime,frame}.h of each version.
 */

#include "daemon/resolver/runtimes/python/layout.h"

#define NONE CAPTURE_ABSENT
#define DEBUG_COOKIE "xdebugpy"
#define DEBUG_FREE_THREADED 16
#define FIRST_MINOR_WITH_SHIMS 12
#define FIRST_MINOR_WITH_DEBUG_OFFSETS 13

/* clang-format off */
static const struct python_layout layouts[] = {
	{  9, false,  584, { 24, NONE, NONE }, { 112, 24, 32, 104, NONE, NONE, NONE },
	  { 104, 112, 40, 120, NONE, NONE, NONE, NONE }, { 48, 72, 2 } },
	{ 10, false,  584, { 24, NONE, NONE }, { 104, 24, 32,  96, NONE, NONE, NONE },
	  { 104, 112, 40, 120, NONE, NONE, NONE, NONE }, { 48, 72, 2 } },
	{ 11, false,  592, { 56,    8,   16 }, {  72, 48, 32,  56,   69,   68, NONE },
	  { 112, 128, 72, 136,  168,  184, NONE, NONE }, { 48, 72, 2 } },
	{ 12, false, 1544, { 56,    0, NONE }, {  72,  8,  0,  56,   70, NONE, NONE },
	  { 112, 128, 68, 136,  176,  192,   92, NONE }, { 40, 56, 2 } },
	{ 13, false, 2160, { 72, NONE, NONE }, {  72,  8,  0,  56,   70, NONE, NONE },
	  { 112, 128, 68, 136,  184,  200,   92, NONE }, { 40, 56, 2 } },
	{ 13, true,  2160, { 72, NONE, NONE }, {  72,  8,  0,  56,   70, NONE, NONE },
	  { 128, 144, 84, 152,  200,  216,  108, NONE }, { 56, 72, 2 } },
	{ 14, false, 2336, { 72, NONE, NONE }, {  80,  8,  0,  56,   74, NONE, NONE },
	  { 112, 128, 68, 136,  192,  208,   92, NONE }, { 40, 56, 2 } },
	{ 14, true,  2336, { 72, NONE, NONE }, {  80,  8,  0,  56,   78, NONE,   72 },
	  { 128, 144, 84, 152,  208,  232,  108,  224 }, { 56, 72, 8 } },
};
/* clang-format on */

const struct python_layout *python_layout_find(unsigned minor, bool is_free_threaded)
{
	for (size_t i = 0; i < ARRAY_SIZE(layouts); i++)
		if (layouts[i].minor == minor && layouts[i].is_free_threaded == is_free_threaded)
			return &layouts[i];
	return NULL;
}

static bool has_debug_offsets(struct cursor runtime)
{
	return cursor_accept(&runtime, DEBUG_COOKIE);
}

bool python_layout_is_free_threaded(struct cursor runtime)
{
	uint64_t flag;
	return has_debug_offsets(runtime) && cursor_peek(runtime, DEBUG_FREE_THREADED, &flag) == 0 && flag != 0;
}

bool python_layout_agrees(const struct python_layout *layout, struct cursor runtime)
{
	if (layout->minor < FIRST_MINOR_WITH_DEBUG_OFFSETS)
		return true;
	/* _Py_DebugOffsets has a layout of its own in each version: these are its positions in 3.13 and 3.14. */
	const struct {
		uint16_t offset, positions[2];
	} fields[] = {
		{ layout->thread.frame, { 184, 208 } },    { layout->frame.previous, { 232, 256 } },
		{ layout->frame.code, { 240, 264 } },      { layout->frame.instruction, { 248, 272 } },
		{ layout->frame.owner, { 264, 288 } },     { layout->code.file, { 280, 320 } },
		{ layout->code.name, { 296, 336 } },       { layout->code.line_table, { 304, 344 } },
		{ layout->code.first_line, { 312, 352 } }, { layout->code.bytecode, { 344, 384 } },
	};
	for (size_t i = 0; i < ARRAY_SIZE(fields); i++) {
		uint64_t offset;
		size_t position = fields[i].positions[layout->minor > FIRST_MINOR_WITH_DEBUG_OFFSETS];
		if (cursor_peek(runtime, position, &offset) < 0 || offset != fields[i].offset)
			return false;
	}
	return has_debug_offsets(runtime);
}

static struct capture_part string_part(const struct python_layout *layout, uint16_t pointer)
{
	return (struct capture_part){ pointer, python_layout_field(layout, PYTHON_OB_SIZE), layout->string.ascii_data,
				      layout->string.state_shift, layout->string.other_data };
}

void python_layout_make_plan(const struct python_layout *layout, uint64_t runtime_address, struct capture_plan *ret)
{
	struct capture_part line_table = { layout->code.line_table, python_layout_field(layout, PYTHON_OB_SIZE),
					   python_layout_field(layout, PYTHON_BYTES_DATA), NONE, 0 };
	*ret = (struct capture_plan){
		.key_address = runtime_address + layout->key,
		.state_frame = layout->thread.frame,
		.cframe_frame = layout->thread.cframe_frame,
		.cframe_previous = layout->thread.cframe_previous,
		.frame_bytes = layout->frame.bytes,
		.frame_previous = layout->frame.previous,
		.frame_code = layout->frame.code,
		.frame_instruction = layout->frame.instruction,
		.frame_owner = layout->frame.owner,
		.frame_is_entry = layout->frame.is_entry,
		.frame_index = layout->frame.tlbc_index,
		.least_shim_owner = layout->minor >= FIRST_MINOR_WITH_SHIMS ? PYTHON_LEAST_SHIM_OWNER : NONE,
		.code_bytes = layout->code.line_table + sizeof(uint64_t),
		/* co_version counts the code objects that have been made, so it tells any two apart. */
		.code_word = layout->code.version != NONE ? layout->code.version : layout->code.first_line,
		.code_parts = { string_part(layout, layout->code.name), string_part(layout, layout->code.file),
				line_table },
	};
}
