#include "elf/cfi.h"

#include <dwarf.h>

#include "common/map.h"

struct cfi_table {
	Dwarf_CFI *eh_frame;
	struct map rows; /* by vaddr */
};

/* Cached for an address that has no CFI, so that the search is not repeated. */
static struct cfi_row no_row;

struct cfi_table *cfi_table_new(const struct elf_file *file)
{
	struct cfi_table *table = xcalloc(1, sizeof(*table));
	table->eh_frame = dwarf_getcfi_elf(file->elf);
	return table;
}

void cfi_table_free(struct cfi_table *table)
{
	if (!table)
		return;
	for (size_t i = 0; i < table->rows.capacity; i++) {
		struct cfi_row *row = (struct cfi_row *)table->rows.slots[i].value;
		if (row && row != &no_row) {
			free(row->expressions);
			free(row);
		}
	}
	map_clear(&table->rows);
	dwarf_cfi_end(table->eh_frame);
	free(table);
}

/* Fills in the fields of a simple row. Returns false if the row is not simple. */
static bool simplify(Dwarf_Frame *frame, struct cfi_row *row)
{
	Dwarf_Op storage[3], *operations;
	size_t count;
	if (dwarf_frame_cfa(frame, &operations, &count) != 0)
		return false;
	if (count != 1 || operations[0].atom != DW_OP_bregx || operations[0].number >= REGISTER_COUNT)
		return false;
	row->cfa_register = (uint8_t)operations[0].number;
	row->cfa_offset = (int32_t)operations[0].number2;

	bool has_return_address = false;
	for (int number = 0; number < REGISTER_COUNT; number++) {
		if (!((CALLEE_SAVED_REGISTERS | 1U << REGISTER_PC) & 1U << number))
			continue;
		if (dwarf_frame_register(frame, number, storage, &operations, &count) != 0)
			return false;
		if (count == 0)
			continue;
		if (count != 2 || operations[0].atom != DW_OP_call_frame_cfa || operations[1].atom != DW_OP_plus_uconst)
			return false;
		has_return_address |= number == REGISTER_PC;
		row->saved[row->saved_count].number = (uint8_t)number;
		row->saved[row->saved_count++].offset = (int32_t)operations[1].number;
	}
	row->is_outermost = !has_return_address;
	return true;
}

/* Takes ownership of `frame`. */
static struct cfi_row *make_row(Dwarf_Frame *frame)
{
	struct cfi_row *row = xcalloc(1, sizeof(*row));
	int return_column = dwarf_frame_info(frame, NULL, NULL, &row->is_signal_frame);
	/* A signal frame restores every register, and a simple row has room only for the callee-saved ones. */
	bool may_be_simple = return_column == REGISTER_PC && !row->is_signal_frame;
	if (may_be_simple && simplify(frame, row))
		free(frame);
	else
		row->expressions = frame;
	return row;
}

static struct cfi_row *read_row(const struct cfi_table *table, uint64_t vaddr, cfi_fallback *fallback, void *context)
{
	Dwarf_Frame *frame;
	if (dwarf_cfi_addrframe(table->eh_frame, vaddr, &frame) == 0)
		return make_row(frame);
	Dwarf *dwarf = fallback(context);
	if (dwarf && dwarf_cfi_addrframe(dwarf_getcfi(dwarf), vaddr, &frame) == 0)
		return make_row(frame);
	return &no_row;
}

const struct cfi_row *cfi_table_find(struct cfi_table *table, uint64_t vaddr, cfi_fallback *fallback, void *context)
{
	struct cfi_row *row = map_get_pointer(&table->rows, vaddr, 0);
	if (!row) {
		row = read_row(table, vaddr, fallback, context);
		map_put_pointer(&table->rows, vaddr, 0, row);
	}
	return row == &no_row ? NULL : row;
}

/* 0 if the register's value is not known. */
static uint64_t value_of(const struct registers *registers, unsigned number)
{
	return registers->known & 1U << number ? registers->values[number] : 0;
}

/* The first step to the caller's frame: the CFA is its stack pointer, and only callee-saved registers survive a call.
 */
static void enter_caller(struct registers *registers, uint64_t cfa)
{
	registers->known = (registers->known & CALLEE_SAVED_REGISTERS) | 1U << REGISTER_SP;
	registers->values[REGISTER_SP] = cfa;
}

static bool apply_simple(const struct cfi_row *row, const struct frame_state *state)
{
	struct registers *registers = state->registers;
	uint64_t base = value_of(registers, row->cfa_register);
	if (base == 0)
		return false;
	uint64_t cfa = base + (uint64_t)row->cfa_offset, sp = registers->values[REGISTER_SP];
	enter_caller(registers, cfa);
	for (size_t i = 0; i < row->saved_count; i++) {
		/* In an epilogue, the row still names the slots of registers that have been popped. Such a slot lies
		 * below the stack pointer, and the register itself holds the caller's value again. */
		uint64_t slot = cfa + (uint64_t)row->saved[i].offset;
		if (slot >= sp || row->saved[i].number == REGISTER_PC) {
			registers->values[row->saved[i].number] = frame_state_read(state, slot);
			registers->known |= 1U << row->saved[i].number;
		}
	}
	return cfa > sp && value_of(registers, REGISTER_PC);
}

static bool apply_expressions(Dwarf_Frame *frame, const struct frame_state *state)
{
	Dwarf_Op storage[3], *operations;
	size_t count;
	uint64_t cfa, value;
	bool is_value;
	if (dwarf_frame_cfa(frame, &operations, &count) != 0)
		return false;
	if (dwarf_expression_evaluate(state, operations, count, 0, &cfa, &is_value) < 0)
		return false;

	/* Every expression reads the callee's registers, so the caller's are collected in a copy. */
	struct registers caller = *state->registers;
	enter_caller(&caller, cfa);
	for (int number = 0; number < REGISTER_COUNT; number++) {
		if (dwarf_frame_register(frame, number, storage, &operations, &count) != 0 || count == 0)
			continue;
		if (dwarf_expression_evaluate(state, operations, count, cfa, &value, &is_value) < 0) {
			caller.known &= ~(1U << number);
		} else if (is_value || value >= state->registers->values[REGISTER_SP]) {
			caller.values[number] = is_value ? value : frame_state_read(state, value);
			caller.known |= 1U << number;
		}
	}
	*state->registers = caller;
	return value_of(&caller, REGISTER_PC) != 0;
}

bool cfi_row_apply(const struct cfi_row *row, const struct frame_state *state)
{
	return row->expressions ? apply_expressions(row->expressions, state) : apply_simple(row, state);
}
