/* Reads a PyCodeObject some time after a sample has pointed to it. By then it may have been freed, and its memory and
 * that of its strings given to others. So the sample's stamp (daemon/capture_walk.h) is computed again, from the very
 * bytes that were read. */
#pragma once

#include "daemon/resolver/runtimes/python/interpreter.h"
#include "daemon/resolver/runtimes/python/line_table.h"

struct python_code_object {
	uint32_t method, file; /* in the catalog */
	uint32_t first_line;
	python_line_vec lines;
	/* From 3.11. A frame that has not got to the offset first_traceable is still being set up. */
	uint32_t bytecode_bytes, first_traceable;
};

/* Whether the code object at an address is part of the interpreter's file, and so needs no stamp. */
static inline bool python_code_object_is_static(const struct python_interpreter *interpreter, uint64_t address)
{
	return address >= interpreter->static_data.start && address < interpreter->static_data.end;
}

/* Returns -ESTALE if what lies there is not what was stamped, or another negative errno if it is no code object. The
 * caller frees ret->lines. */
int python_code_object_read(const struct python_interpreter *interpreter, struct process *process, uint64_t address,
			    uint32_t stamp, struct python_code_object *ret);
