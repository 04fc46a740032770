/* A code object's table of lines, which has had three formats: co_lnotab in 3.9, co_linetable in 3.10, and the table of
 * locations from 3.11. */
#pragma once

#include "common/cursor.h"

#define PYTHON_CODE_UNIT_BYTES 2 /* an opcode and its argument */

/* The bytecode from the end of the range before, up to the byte offset `end`. Line 0 stands for none. */
struct python_line_range {
	uint32_t end, line;
};

typedef VEC(struct python_line_range) python_line_vec;

/* Appends the ranges of a table in the format of 3.`minor`. A table that is cut short gives those that it has whole. */
void python_line_table_parse(struct cursor table, unsigned minor, uint32_t first_line, python_line_vec *ret);

/* The line at a byte offset into the bytecode, or 0. */
uint32_t python_line_table_find(const python_line_vec *ranges, uint32_t offset);
