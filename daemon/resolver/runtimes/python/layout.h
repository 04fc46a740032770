/* Where each build of CPython keeps the fields that hotasm reads, on a 64-bit machine. Offsets stay the same within a
 * minor version, whose ABI is frozen from its first release candidate. */
#pragma once

#include "common/cursor.h"
#include "daemon/capture.h"

/* Members hold byte offsets. Those marked optional are CAPTURE_ABSENT where a version lacks the field. */
struct python_layout {
	uint8_t minor;
	bool is_free_threaded;
	uint16_t key; /* autoTSSkey, in _PyRuntime */
	struct {
		uint16_t frame;                         /* or the _PyCFrame */
		uint16_t cframe_frame, cframe_previous; /* optional */
	} thread;
	/* A PyFrameObject up to 3.10, and then a _PyInterpreterFrame. */
	struct {
		uint16_t bytes, previous, code, instruction;
		uint16_t owner, is_entry, tlbc_index; /* optional */
	} frame;
	struct {
		uint16_t file, name, first_line, line_table;
		uint16_t first_traceable, bytecode, version, tlbc; /* optional */
	} code;
	struct {
		uint16_t ascii_data, other_data;
		uint16_t state_shift; /* to the bit field `kind`, which `compact` and `ascii` follow */
	} string;
};

/* The values of a _PyInterpreterFrame's owner. */
enum {
	PYTHON_OWNED_BY_GENERATOR = 1,
	PYTHON_LEAST_SHIM_OWNER = 3, /* from 3.12, of the entry frame that each native call of the eval loop has */
};

/* Fields that lie at the same distance from the end of PyObject in all builds. */
enum python_field {
	PYTHON_OB_TYPE = -8,
	PYTHON_OB_SIZE = 0, /* and a string's length */
	PYTHON_BYTES_DATA = 16,
	PYTHON_STRING_STATE = 16,
	PYTHON_TP_NAME = 8,
	PYTHON_TP_MEMBERS = 224,
};

static inline uint16_t python_layout_field(const struct python_layout *layout, enum python_field field)
{
	return (uint16_t)((layout->is_free_threaded ? 32 : 16) + field);
}

/* From 3.11, frames are no objects, and one native call of the eval loop runs any number of them. */
static inline bool python_layout_has_inline_frames(const struct python_layout *layout)
{
	return layout->frame.owner != CAPTURE_ABSENT;
}

/* The layout of CPython 3.`minor`, or NULL. */
const struct python_layout *python_layout_find(unsigned minor, bool is_free_threaded);

/* `runtime` is the start of _PyRuntime, which from 3.13 is _Py_DebugOffsets, a description of the build. */
bool python_layout_is_free_threaded(struct cursor runtime);
bool python_layout_agrees(const struct python_layout *layout, struct cursor runtime);

/* Fills in all of a plan but where a thread keeps the values of its pthread keys. */
void python_layout_make_plan(const struct python_layout *layout, uint64_t runtime_address, struct capture_plan *ret);
