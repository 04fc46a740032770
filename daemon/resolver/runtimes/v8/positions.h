/* Decodes the tables that lead from an offset in code to a place in a script: a SourcePositionTable
 * (src/codegen/source-position-table.cc), and Sparkplug's table of bytecode offsets
 * (src/baseline/bytecode-offset-iterator.cc). */
#pragma once

#include "daemon/resolver/runtimes/v8/layout.h"

struct v8_position {
	int32_t script_offset; /* in UTF-16 units, or -1 */
	int32_t inlining;      /* the inlined call in whose function it lies, or -1 */
};

/* From an offset on, code belongs to a position. In bytecode, the offset -1 stands for the function's entry. */
struct v8_position_entry {
	int32_t offset;
	struct v8_position position;
};

typedef VEC(struct v8_position_entry) v8_position_vec;

/* Unpacks a SourcePosition (src/codegen/source-position.h). */
struct v8_position v8_position_unpack(uint64_t bits);

/* Appends a table's entries, in order of offset, up to its end or to the first that is malformed. */
void v8_positions_decode(struct cursor table, v8_position_vec *out);

/* Translates the positions of a function's bytecode to those of its Sparkplug code. Returns false, with nothing added,
 * unless the table has exactly one length for each bytecode. */
bool v8_positions_translate(const struct v8_layout *layout, struct cursor lengths, struct cursor bytecode,
			    const v8_position_vec *positions, v8_position_vec *out);
