/* Why DWARF gave some code no source lines, or not all of their functions' names. */
#pragma once

struct dwarf_fault {
	enum dwarf_fault_kind {
		DWARF_OK,
		DWARF_NOT_COVERED, /* no line table covers the code */
		DWARF_DAMAGED,
		DWARF_TOO_LARGE, /* to decompress */
		DWARF_SPLIT_MISSING,
		DWARF_SPLIT_MISMATCH, /* a .dwo or .dwp file was found, but is damaged or of another build */
		DWARF_SUPPLEMENT_MISSING,
		DWARF_SUPPLEMENT_MISMATCH,
	} kind;
	const char *path; /* of the split or supplementary file; it lives as long as the debug_info */
};
