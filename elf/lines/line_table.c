#include "elf/lines/line_table.h"

#include <dwarf.h>

#include "elf/lines/dwarf_reader.h"

struct header {
	const struct cursor *sections;
	size_t offset_bytes;
	unsigned version, instruction_bytes, line_range, opcode_base;
	int line_base;
	struct cursor operand_counts; /* of the standard opcodes, from 1 */
};

static const char *read_string(struct reader *reader)
{
	const char *text = "";
	reader->has_failed |= cursor_string(&reader->input, &text) < 0;
	return text;
}

static const char *read_string_pointer(struct reader *reader, const struct header *header, enum dwarf_section section)
{
	struct reader strings = { header->sections[section] };
	read_part(&strings, read_fixed(reader, header->offset_bytes));
	const char *text = read_string(&strings);
	reader->has_failed |= strings.has_failed;
	return text;
}

/* Reads one field of a directory or file of DWARF 5. */
static void read_field(struct reader *reader, const struct header *header, uint64_t content, uint64_t form,
		       struct line_file *entry)
{
	const char *text = NULL;
	uint64_t number = 0;
	switch (form) {
	case DW_FORM_string:
		text = read_string(reader);
		break;
	case DW_FORM_line_strp:
	case DW_FORM_strp:
		text = read_string_pointer(reader, header, form == DW_FORM_strp ? DEBUG_STR : DEBUG_LINE_STR);
		break;
	case DW_FORM_udata:
		number = read_unsigned(reader);
		break;
	case DW_FORM_data1:
	case DW_FORM_data2:
		number = read_fixed(reader, form == DW_FORM_data1 ? 1 : 2);
		break;
	case DW_FORM_data4:
	case DW_FORM_data8:
		number = read_fixed(reader, form == DW_FORM_data4 ? 4 : 8);
		break;
	case DW_FORM_data16:
		read_part(reader, 16);
		break;
	case DW_FORM_block:
		read_part(reader, read_unsigned(reader));
		break;
	default:
		reader->has_failed = true;
	}
	if (content == DW_LNCT_path)
		entry->name = text;
	else if (content == DW_LNCT_directory_index)
		entry->directory = number;
}

/* In DWARF 5, the lists of directories and of files each begin with a description of their entries' fields. */
static void read_described_list(struct reader *reader, const struct header *header, struct line_table *table,
				bool is_files)
{
	uint64_t field_count = read_fixed(reader, 1);
	struct reader fields = *reader;
	for (uint64_t i = 0; i < 2 * field_count; i++)
		read_unsigned(reader);
	for (uint64_t left = read_unsigned(reader); left > 0 && !reader->has_failed; left--) {
		struct line_file entry = { 0 };
		struct reader field = fields;
		for (uint64_t i = 0; i < field_count; i++) {
			uint64_t content = read_unsigned(&field);
			read_field(reader, header, content, read_unsigned(&field), &entry);
		}
		reader->has_failed |= !entry.name;
		if (is_files)
			vec_add(&table->files, entry);
		else
			vec_add(&table->directories, entry);
	}
}

/* Before DWARF 5, both lists count from 1 and end with an empty name. */
static void read_plain_lists(struct reader *reader, struct line_table *table)
{
	vec_add(&table->directories, { table->unit_directory });
	for (const char *name; (name = read_string(reader))[0];)
		vec_add(&table->directories, { name });
	vec_add(&table->files, { NULL });
	for (const char *name; (name = read_string(reader))[0];) {
		uint64_t directory = read_unsigned(reader);
		read_unsigned(reader); /* the time of modification */
		read_unsigned(reader); /* the size */
		vec_add(&table->files, { name, directory });
	}
}

/* Leaves `unit` at the start of the line program. */
static int read_header(struct reader *unit, struct header *header, struct line_table *table)
{
	header->version = (unsigned)read_fixed(unit, 2);
	if (header->version < 2 || header->version > 5)
		return -EBADMSG;
	if (header->version == 5)
		read_part(unit, 2); /* the sizes of an address and of a segment selector */
	struct reader reader = read_part(unit, read_fixed(unit, header->offset_bytes));
	header->instruction_bytes = (unsigned)read_fixed(&reader, 1);
	if (header->version >= 4)
		read_part(&reader, 1); /* operations in an instruction, for VLIW machines */
	read_part(&reader, 1);         /* default_is_stmt */
	uint8_t line_base = (uint8_t)read_fixed(&reader, 1);
	header->line_base = line_base < 0x80 ? line_base : line_base - 0x100;
	header->line_range = (unsigned)read_fixed(&reader, 1);
	header->opcode_base = (unsigned)read_fixed(&reader, 1);
	header->operand_counts = read_part(&reader, header->opcode_base - 1).input;
	if (header->version == 5) {
		read_described_list(&reader, header, table, false);
		read_described_list(&reader, header, table, true);
	} else {
		read_plain_lists(&reader, table);
	}
	return reader.has_failed || header->line_range == 0 ? -EBADMSG : 0;
}

/* The state machine that a line program drives. */
struct machine {
	struct line_table *table;
	struct line_row row;
	size_t first_row; /* of the current sequence */
	bool is_unsorted;
};

static void start_sequence(struct machine *machine)
{
	*machine = (struct machine){ machine->table, { .file = 1, .line = 1 }, machine->table->rows.count };
}

static void add_row(struct machine *machine)
{
	struct line_table *table = machine->table;
	if (table->rows.count > machine->first_row)
		machine->is_unsorted |= machine->row.vaddr < table->rows.items[table->rows.count - 1].vaddr;
	vec_add(&table->rows, machine->row);
}

/* A sequence that starts at 0 is dropped: linkers give that address to code that they discarded. */
static void end_sequence(struct machine *machine)
{
	struct line_table *table = machine->table;
	uint64_t start = table->rows.count > machine->first_row ? table->rows.items[machine->first_row].vaddr : 0;
	if (start > 0 && start < machine->row.vaddr && !machine->is_unsorted)
		vec_add(&table->sequences, { start, machine->row.vaddr, 0, machine->first_row, table->rows.count });
	else
		table->rows.count = machine->first_row;
	start_sequence(machine);
}

static void run_extended(struct machine *machine, struct reader *program)
{
	struct reader instruction = read_part(program, read_unsigned(program));
	uint64_t opcode = read_fixed(&instruction, 1);
	if (opcode == DW_LNE_end_sequence)
		end_sequence(machine);
	else if (opcode == DW_LNE_set_address)
		machine->row.vaddr = read_fixed(&instruction, instruction.input.left);
}

static void run_instruction(struct machine *machine, const struct header *header, struct reader *program)
{
	struct line_row *row = &machine->row;
	unsigned opcode = (unsigned)read_fixed(program, 1);
	uint8_t operand_count = 0;
	if (opcode >= header->opcode_base) {
		unsigned special = opcode - header->opcode_base;
		row->vaddr += (uint64_t)(special / header->line_range) * header->instruction_bytes;
		row->line += (uint32_t)header->line_base + special % header->line_range;
		add_row(machine);
		return;
	}
	switch (opcode) {
	case 0:
		run_extended(machine, program);
		break;
	case DW_LNS_copy:
		add_row(machine);
		break;
	case DW_LNS_advance_pc:
		row->vaddr += read_unsigned(program) * header->instruction_bytes;
		break;
	case DW_LNS_advance_line:
		row->line += (uint32_t)read_leb128(program, true);
		break;
	case DW_LNS_set_file:
		row->file = (uint32_t)read_unsigned(program);
		break;
	case DW_LNS_const_add_pc:
		row->vaddr += (uint64_t)((255 - header->opcode_base) / header->line_range) * header->instruction_bytes;
		break;
	case DW_LNS_fixed_advance_pc:
		row->vaddr += read_fixed(program, 2);
		break;
	default:
		cursor_peek(header->operand_counts, opcode - 1, &operand_count);
		while (operand_count-- > 0)
			read_unsigned(program);
	}
}

int line_table_read(const struct cursor sections[DEBUG_SECTION_COUNT], uint64_t offset, const char *unit_directory,
		    struct line_table *ret)
{
	struct reader section = { sections[DEBUG_LINE] };
	struct header header = { sections, .offset_bytes = 4 };
	read_part(&section, offset);
	uint64_t length = read_fixed(&section, 4);
	if (length == DWARF3_LENGTH_64_BIT) {
		header.offset_bytes = 8;
		length = read_fixed(&section, 8);
	}
	struct reader unit = read_part(&section, length);
	_cleanup_(line_table_clear) struct line_table table = { unit_directory };
	if (read_header(&unit, &header, &table) < 0)
		return -EBADMSG;

	struct machine machine = { &table };
	start_sequence(&machine);
	while (unit.input.left > 0 && !unit.has_failed)
		run_instruction(&machine, &header, &unit);
	if (unit.has_failed)
		return -EBADMSG;
	vec_sort(&table.sequences, compare_u64);
	uint64_t reach = 0;
	vec_foreach(sequence, &table.sequences)
		sequence->reach = reach = MAX(reach, sequence->end);
	*ret = table;
	table = (struct line_table){ 0 };
	return 0;
}

void line_table_clear(struct line_table *table)
{
	vec_free(&table->directories);
	vec_free(&table->files);
	vec_free(&table->rows);
	vec_free(&table->sequences);
}

char *line_table_path(const struct line_table *table, uint64_t file)
{
	if (file >= table->files.count || !table->files.items[file].name)
		return NULL;
	const struct line_file *entry = &table->files.items[file];
	const char *directory = NULL;
	if (entry->name[0] != '/' && entry->directory < table->directories.count)
		directory = table->directories.items[entry->directory].name;
	_cleanup_free_ char *path =
		directory && directory[0] ? xasprintf("%s/%s", directory, entry->name) : xstrdup(entry->name);
	if (path[0] == '/' || !table->unit_directory || table->unit_directory[0] != '/')
		return take_ptr(path);
	return xasprintf("%s/%s", table->unit_directory, path);
}

const struct line_sequence *line_table_next_covering(const struct line_table *table, uint64_t vaddr,
						     const struct line_sequence *previous)
{
	size_t left = previous ? (size_t)(previous - table->sequences.items)
			       : vec_partition_point(&table->sequences, it->start <= vaddr);
	while (left > 0 && table->sequences.items[--left].reach > vaddr)
		if (table->sequences.items[left].end > vaddr)
			return &table->sequences.items[left];
	return NULL;
}

const struct line_row *line_table_row(const struct line_table *table, const struct line_sequence *sequence,
				      uint64_t vaddr)
{
	struct {
		const struct line_row *items;
		size_t count;
	} rows = { table->rows.items + sequence->first_row, sequence->end_row - sequence->first_row };
	return &rows.items[vec_partition_point(&rows, it->vaddr <= vaddr) - 1];
}
