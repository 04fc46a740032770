/* Reads source lines and inlining from DWARF 2 to 5: the line table gives each instruction its file and line, and the
 * DW_TAG_inlined_subroutine entries give the chain of inlined calls that leads to it. Columns are not read. */
#pragma once

#include "elf/debug_info.h"
#include "elf/line_sink.h"

/* Returns why it reported nothing or, if a supplementary file is missing, why some functions have no name. */
struct dwarf_fault dwarf_lines_read(struct debug_info *info, const struct line_query *query,
				    const struct line_sink *sink);
