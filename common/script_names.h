/* How the frames of JavaScript and Python stand in a profile's tables. The resolver writes them so, and the client
 * knows them by it.
 *
 * A function's signature is its place: " SCRIPT:LINE:COLUMN" in JavaScript, and " FILE:LINE" in Python. */
#pragma once

#include "common/base.h"

#define PYTHON_ORIGIN "python"
#define V8_BUILTIN_ORIGIN "v8 builtin"
#define ANONYMOUS_FUNCTION "(anonymous)"

/* A JavaScript frame has its column where a Java frame has its bytecode index, as a number below -1, which older
 * clients take for no index. Columns count UTF-16 units from 1, and 0 is an unknown one. */
static inline int32_t script_column_encode(uint32_t column)
{
	return column < INT32_MAX ? -2 - (int32_t)column : -2;
}

static inline bool script_column_is_encoded(int32_t bytecode_index)
{
	return bytecode_index < -1;
}

static inline uint32_t script_column_decode(int32_t bytecode_index)
{
	return script_column_is_encoded(bytecode_index) ? (uint32_t)(-2 - bytecode_index) : 0;
}
