/* Names an instruction's registers and stack slots after the variables that DWARF places in them:
 *
 *   rax=sum              a source holds the variable before the instruction, a destination after it
 *   rax=next (was node)  the instruction reads one variable from the register, and leaves another
 *   rax was i            it reads the variable, and leaves a value that has no name
 *   0x18(rbx)=point.y    memory, written without its index
 *
 * Of several variables in one place, that of the outermost function is named, which is the user's and not a
 * library's. */
#pragma once

#include "elf/cfi.h"
#include "elf/debug_info.h"
#include "elf/line_sink.h"

struct variable_query {
	struct line_query code;
	const struct isa *isa;
	struct cursor bytes;   /* of the code */
	struct cfi_table *cfi; /* without a row for an instruction, gcc's stack slots there have no names */

	/* Receives each note, with the offset of its instruction. The text is valid during the call only. */
	void (*add_note)(void *context, uint32_t offset, const char *text);
	void *context;
};

void variable_notes_read(struct debug_info *info, const struct variable_query *query);
