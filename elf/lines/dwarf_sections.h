/* The DWARF sections that lines, frames and variables are read from, and a way to make libdw read exactly those bytes.
 *
 * libdw never gets a real file. It would inflate every section without a limit, and open the .dwo and supplementary
 * files that the file names, outside the target's root. It also cannot cut one unit out of a .dwp file before elfutils
 * 0.191. It gets a "view" instead: an ELF header in memory, whose sections point at bytes that lie elsewhere. */
#pragma once

#include <elfutils/libdw.h>

#include "elf/elf_file.h"

enum dwarf_section {
	DEBUG_INFO,
	DEBUG_ABBREV,
	DEBUG_ARANGES,
	DEBUG_LINE,
	DEBUG_LINE_STR,
	DEBUG_STR,
	DEBUG_STR_OFFSETS,
	DEBUG_ADDR,
	DEBUG_RANGES,
	DEBUG_RNGLISTS,
	DEBUG_FRAME,
	DEBUG_CU_INDEX,
	DEBUG_LOC,
	DEBUG_LOCLISTS,
	DEBUG_SECTION_COUNT
};

struct dwarf_sections {
	struct cursor bytes[DEBUG_SECTION_COUNT]; /* empty for a section that is absent */
	void *unpacked[DEBUG_SECTION_COUNT];      /* the memory of those that were compressed */
};

/* Finds a file's sections, with `is_split` those whose names end in ".dwo". What decompression takes is subtracted from
 * *room_bytes. Returns -EFBIG if that is too little, or -EBADMSG. `file` must outlive the result. */
int dwarf_sections_load(const struct elf_file *file, bool is_split, size_t *room_bytes, struct dwarf_sections *ret);

/* A program's location lists are large and serve only to name variables, so dwarf_sections_load() leaves them out, and
 * this adds DEBUG_LOC or DEBUG_LOCLISTS. The section stays empty if it is damaged or there is no room. */
void dwarf_sections_load_locations(const struct elf_file *file, enum dwarf_section section, size_t *room_bytes,
				   struct dwarf_sections *sections);
void dwarf_sections_clear(struct dwarf_sections *sections);

struct dwarf_view {
	Dwarf *dwarf;
	struct elf_file *header;
};

/* `file` gives the machine and the size of an address. The bytes must outlive the view. Returns 0 or -EBADMSG. */
int dwarf_view_open(const struct elf_file *file, const struct cursor bytes[DEBUG_SECTION_COUNT],
		    struct dwarf_view *ret);
void dwarf_view_close(struct dwarf_view *view);
