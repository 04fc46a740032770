#include "elf/lines/dwarf_package.h"

#include <dwarf.h>

/* Both versions define eight kinds of section. */
#define MAX_COLUMNS 8
/* A table is at most two thirds full, so only a damaged one needs this many probes. */
#define MAX_PROBES 1024

struct index {
	struct {
		uint32_t version, column_count, unit_count, slot_count;
	} header;
	struct cursor ids, rows;      /* for each slot; rows count from 1, and 0 marks a free slot */
	struct cursor kinds;          /* a DW_SECT_* for each column */
	struct cursor offsets, sizes; /* for each row and column */
};

static int read_index(struct cursor input, struct index *index)
{
	if (cursor_read(&input, &index->header) < 0 || index->header.column_count > MAX_COLUMNS)
		return -EBADMSG;
	if (index->header.version != 2 && index->header.version != 5)
		return -EBADMSG;
	size_t slots = index->header.slot_count, row_bytes = index->header.column_count * sizeof(uint32_t);
	if (cursor_take(&input, slots * sizeof(uint64_t), &index->ids) < 0 ||
	    cursor_take(&input, slots * sizeof(uint32_t), &index->rows) < 0 ||
	    cursor_take(&input, row_bytes, &index->kinds) < 0 ||
	    cursor_take(&input, index->header.unit_count * row_bytes, &index->offsets) < 0)
		return -EBADMSG;
	return cursor_take(&input, index->header.unit_count * row_bytes, &index->sizes);
}

/* Returns 0 if there is no such unit. */
static uint32_t find_row(const struct index *index, uint64_t dwo_id)
{
	uint32_t mask = index->header.slot_count - 1;
	uint64_t slot = dwo_id & mask, step = (dwo_id >> 32 & mask) | 1;
	for (int i = 0; i < MAX_PROBES; i++, slot = (slot + step) & mask) {
		uint64_t id;
		uint32_t row;
		if (cursor_peek(index->ids, slot * sizeof(id), &id) < 0 ||
		    cursor_peek(index->rows, slot * sizeof(row), &row) < 0)
			return 0;
		if (row == 0 || id == dwo_id)
			return row;
	}
	return 0;
}

/* The section that a column is about, or -1 for one that is not read. */
static int section_of(const struct index *index, uint32_t kind)
{
	switch (kind) {
	case DW_SECT_INFO:
		return DEBUG_INFO;
	case DW_SECT_ABBREV:
		return DEBUG_ABBREV;
	case DW_SECT_STR_OFFSETS:
		return DEBUG_STR_OFFSETS;
	case DW_SECT_LOCLISTS:
		return index->header.version == 5 ? DEBUG_LOCLISTS : DEBUG_LOC;
	case DW_SECT_RNGLISTS: /* version 2 uses this number for macros */
		return index->header.version == 5 ? DEBUG_RNGLISTS : -1;
	default:
		return -1;
	}
}

int dwarf_package_select(struct cursor sections[DEBUG_SECTION_COUNT], uint64_t dwo_id)
{
	struct index index;
	if (read_index(sections[DEBUG_CU_INDEX], &index) < 0)
		return -EBADMSG;
	size_t row = find_row(&index, dwo_id);
	if (row == 0)
		return -ENOENT;
	for (size_t column = 0; column < index.header.column_count; column++) {
		uint32_t kind, offset, size;
		size_t cell = ((row - 1) * index.header.column_count + column) * sizeof(uint32_t);
		if (cursor_peek(index.kinds, column * sizeof(kind), &kind) < 0 ||
		    cursor_peek(index.offsets, cell, &offset) < 0 || cursor_peek(index.sizes, cell, &size) < 0)
			return -EBADMSG;
		int section = section_of(&index, kind);
		if (section < 0)
			continue;
		struct cursor whole = sections[section];
		if (cursor_skip(&whole, offset) < 0 || cursor_take(&whole, size, &sections[section]) < 0)
			return -EBADMSG;
	}
	return 0;
}
