/* Chooses whose source lines to show for code that several functions share. A linker's identical code folding (--icf)
 * keeps one copy of the code, but leaves each function's lines at its address. lld then clears the addresses in the
 * DIEs of all but one of the functions, so a DIE is matched to its lines by where it is declared. */
#pragma once

#include "elf/debug_info.h"
#include "elf/line_sink.h"

struct folded_choice {
	const struct line_sequence *sequence; /* NULL if there is nothing to choose */
	Dwarf_Off die;                        /* the function that those lines are of */
	bool is_of_other_function;            /* that is not the function which was asked for */
};

/* Prefers the function that the query names. */
struct folded_choice folded_code_choose(struct debug_unit *unit, const struct line_query *query);
