/* The input is a .debug_line section, which also serves as the sections of strings. */
#include "elf/lines/line_table.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct cursor input = cursor_of(data, size);
	struct cursor sections[DEBUG_SECTION_COUNT] = {
		[DEBUG_LINE] = input, [DEBUG_LINE_STR] = input, [DEBUG_STR] = input
	};
	_cleanup_(line_table_clear) struct line_table table = { 0 };
	if (line_table_read(sections, 0, "/directory", &table) < 0)
		return 0;
	vec_foreach(sequence, &table.sequences) {
		uint64_t last = sequence->end - 1;
		const struct line_sequence *found = line_table_next_covering(&table, last, NULL);
		assert(found && found->start <= last && last < found->end);
		const struct line_row *row = line_table_row(&table, found, last);
		assert(row >= table.rows.items + found->first_row && row->vaddr <= last);
		free(line_table_path(&table, row->file));
	}
	return 0;
}
