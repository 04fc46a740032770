#include "elf/cfi.h"

#include <dwarf.h>

#include "common/map.h"
#include "isa/frame_tracker.h"

/* See borrow_rule(). */
#define LARGE_FUNCTION_BYTES 4096
#define MAX_STRAIGHT_INSTRUCTIONS 2000

struct cfi_table {
	const struct elf_file *file;
	Dwarf_CFI *eh_frame;
	struct map rows;  /* by vaddr, and whether there was a fallback */
	struct map rules; /* by the pc, and the rest of the site */
};

/* Cached for an address that has no CFI, so that the search is not repeated. */
static struct cfi_row no_row;

struct cfi_table *cfi_table_new(const struct elf_file *file)
{
	struct cfi_table *table = xcalloc(1, sizeof(*table));
	table->file = file;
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
	for (size_t i = 0; i < table->rules.capacity; i++)
		free((struct frame_rule *)table->rules.slots[i].value);
	map_clear(&table->rules);
	map_clear(&table->rows);
	dwarf_cfi_end(table->eh_frame);
	free(table);
}

static bool is_cfa(const Dwarf_Op *operations, size_t count)
{
	return count == 2 && operations[0].atom == DW_OP_call_frame_cfa && operations[1].atom == DW_OP_stack_value;
}

/* Fills in the fields of a simple row. Returns false if the row is not simple. */
static bool simplify(const struct isa *isa, Dwarf_Frame *frame, struct cfi_row *row)
{
	Dwarf_Op storage[3], *operations;
	size_t count;
	if (dwarf_frame_cfa(frame, &operations, &count) != 0)
		return false;
	if (count != 1 || operations[0].atom != DW_OP_bregx || operations[0].number > UINT8_MAX)
		return false;
	row->cfa_dwarf_number = (uint8_t)operations[0].number;
	row->cfa_offset = (int32_t)operations[0].number2;
	if (!isa_runs_here(isa))
		return true;
	if (row->cfa_dwarf_number >= isa->register_count)
		return false;
	row->cfa_register = isa->register_slots[row->cfa_dwarf_number];

	bool has_return_address = false;
	for (int number = 0; number < isa->register_count; number++) {
		uint8_t slot = number == isa->return_column ? REGISTER_PC : isa->register_slots[number];
		if (dwarf_frame_register(frame, number, storage, &operations, &count) != 0)
			return false;
		/* libdw gives no operations for "same value", and none in `storage` for "undefined". */
		if (count == 0 && slot == REGISTER_PC)
			has_return_address = row->returns_by_link = HAS_LINK_REGISTER && !operations;
		if (count == 0 || (slot == REGISTER_SP && is_cfa(operations, count)))
			continue;
		if (row->saved_count == MAX_SIMPLE_SAVES)
			return false;
		if (count != 2 || operations[0].atom != DW_OP_call_frame_cfa || operations[1].atom != DW_OP_plus_uconst)
			return false;
		has_return_address |= slot == REGISTER_PC;
		row->saved[row->saved_count].number = slot;
		row->saved[row->saved_count++].offset = (int32_t)operations[1].number;
	}
	row->is_outermost = !has_return_address;
	return true;
}

/* Takes ownership of `frame`. */
static struct cfi_row *make_row(const struct isa *isa, Dwarf_Frame *frame, uint64_t vaddr)
{
	struct cfi_row *row = xcalloc(1, sizeof(*row));
	Dwarf_Addr end = 0;
	int return_column = dwarf_frame_info(frame, NULL, &end, &row->is_signal_frame);
	row->ends_here = end == vaddr + 1;
	/* A signal frame restores every register, and a simple row has room only for the callee-saved ones. */
	bool may_be_simple = return_column == isa->return_column && !row->is_signal_frame;
	if (may_be_simple && simplify(isa, frame, row))
		free(frame);
	else
		row->expressions = frame;
	return row;
}

static struct cfi_row *read_row(const struct cfi_table *table, uint64_t vaddr, cfi_fallback *fallback, void *context)
{
	Dwarf_Frame *frame;
	if (dwarf_cfi_addrframe(table->eh_frame, vaddr, &frame) == 0)
		return make_row(table->file->isa, frame, vaddr);
	Dwarf *dwarf = fallback ? fallback(context) : NULL;
	if (dwarf && dwarf_cfi_addrframe(dwarf_getcfi(dwarf), vaddr, &frame) == 0)
		return make_row(table->file->isa, frame, vaddr);
	return &no_row;
}

const struct cfi_row *cfi_table_find(struct cfi_table *table, uint64_t vaddr, cfi_fallback *fallback, void *context)
{
	struct cfi_row *row = map_get_pointer(&table->rows, vaddr, fallback != NULL);
	if (!row) {
		row = read_row(table, vaddr, fallback, context);
		map_put_pointer(&table->rows, vaddr, fallback != NULL, row);
	}
	return row == &no_row ? NULL : row;
}

/* The table's rule for a site. A new one is all zeroes, and sets *ret_is_new. */
static struct frame_rule *find_rule(struct cfi_table *table, const struct frame_site *site, bool *ret_is_new)
{
	uint64_t key = site->entry << 3 | site->inference << 1 | site->is_interrupted;
	struct frame_rule *rule = map_get_pointer(&table->rules, site->pc, key);
	*ret_is_new = !rule;
	if (!rule) {
		rule = xcalloc(1, sizeof(*rule));
		map_put_pointer(&table->rules, site->pc, key, rule);
	}
	return rule;
}

/* Moves a site on to the next instruction that jumps, stores a word or sets the stack pointer. Returns the registers
 * that are written on the way. */
static uint64_t skip_straight_code(const struct isa *isa, struct frame_site *site)
{
	struct frame_tracker tracker;
	struct tracked_step step;
	struct cursor code = site->code;
	uint64_t written = 0;
	frame_tracker_init(&tracker, isa->pointer_bytes);
	cursor_skip(&code, site->pc - site->code_vaddr);
	for (unsigned i = 0; i < MAX_STRAIGHT_INSTRUCTIONS && frame_tracker_run(&tracker, code, site->pc, &step) == 0;
	     i++) {
		bool runs_on = step.decoded.flow == FLOW_NEXT || step.decoded.flow == FLOW_PADDING;
		if (!runs_on || tracker.store_count > 0 || step.written & REGISTER_BIT(REGISTER_SP) ||
		    site->pc + step.decoded.length >= site->end)
			break;
		written |= step.written;
		site->pc += step.decoded.length;
		cursor_skip(&code, step.decoded.length);
	}
	return written;
}

/* A hand-written kernel, such as OpenBLAS's, is sampled at thousands of addresses, each a long walk from a return. But
 * straight code has the rule of its end, unless that rests on a register which is written on the way. */
static bool borrow_rule(struct cfi_table *table, struct frame_site site, struct frame_rule *ret)
{
	const struct isa *isa = table->file->isa;
	uint64_t pc = site.pc;
	uint64_t written = skip_straight_code(isa, &site);
	if (site.pc == pc)
		return false;
	bool is_new;
	struct frame_rule *later = find_rule(table, &site, &is_new);
	if (is_new)
		isa->infer_frame(&site, later);
	*ret = *later;
	uint64_t needed = isa->callee_saved_registers | REGISTER_BIT(REGISTER_SP) | REGISTER_BIT(REGISTER_PC);
	for (unsigned number = 0; number < REGISTER_COUNT; number++) {
		struct formula *value = &ret->caller[number];
		if (!value->is_known || !(written & REGISTER_BIT(value->base)))
			continue;
		if (needed & REGISTER_BIT(number))
			return false;
		*value = (struct formula){ 0 };
	}
	return ret->kind == FRAME_CALLED;
}

const struct frame_rule *cfi_table_infer(struct cfi_table *table, struct frame_site site)
{
	bool is_new;
	struct frame_rule *rule = find_rule(table, &site, &is_new);
	if (!is_new)
		return rule;
	vec_foreach(segment, &table->file->segments)
		if (segment->p_type == PT_LOAD && site.pc - !site.is_interrupted - segment->p_vaddr < segment->p_filesz)
			site.code_vaddr = segment->p_vaddr;
	site.code = elf_file_bytes_at(table->file, site.code_vaddr);
	if (site.pc - site.code_vaddr > site.code.left)
		return rule;
	bool may_borrow = site.is_interrupted && site.end - site.entry >= LARGE_FUNCTION_BYTES;
	if (!may_borrow || !borrow_rule(table, site, rule))
		table->file->isa->infer_frame(&site, rule);
	return rule;
}

/* 0 if the register's value is not known. */
static uint64_t value_of(const struct registers *registers, unsigned number)
{
	return registers->known & REGISTER_BIT(number) ? registers->values[number] : 0;
}

/* A step to a caller's frame that is under way. */
struct step {
	const struct frame_state *state;
	struct registers *caller;
	uint64_t callee_sp;
	uint64_t unread;
};

static void begin_step(struct step *step, uint64_t cfa)
{
	step->caller->values[REGISTER_SP] = cfa;
	step->caller->known &= ~REGISTER_BIT(REGISTER_PC);
}

static void restore(struct step *step, unsigned number, uint64_t slot)
{
	if (frame_state_peek(step->state, slot, &step->caller->values[number])) {
		step->caller->known |= REGISTER_BIT(number);
	} else if (slot < step->callee_sp && number != REGISTER_PC) {
		step->unread |= REGISTER_BIT(number);
	} else {
		step->caller->known &= ~REGISTER_BIT(number);
		frame_state_miss(step->state, slot);
	}
}

/* Takes the return address from one of the caller's registers, as they are so far. */
static void return_through(struct step *step, unsigned slot)
{
	step->caller->values[REGISTER_PC] = step->caller->values[slot];
	if (step->caller->known & REGISTER_BIT(slot))
		step->caller->known |= REGISTER_BIT(REGISTER_PC);
}

static bool apply_simple(const struct cfi_row *row, struct step *step)
{
	uint64_t base = value_of(step->caller, row->cfa_register);
	if (base == 0)
		return false;
	uint64_t cfa = base + (uint64_t)row->cfa_offset;
	begin_step(step, cfa);
	if (row->returns_by_link)
		return_through(step, REGISTER_LINK);
	for (size_t i = 0; i < row->saved_count; i++)
		restore(step, row->saved[i].number, cfa + (uint64_t)row->saved[i].offset);
	return is_callers_sp(cfa, step->callee_sp);
}

static bool apply_expressions(const struct isa *isa, Dwarf_Frame *frame, struct step *step)
{
	/* Every expression reads the callee's registers, so those are kept in a copy. */
	struct registers callee = *step->caller;
	struct frame_state state = *step->state;
	state.registers = &callee;

	Dwarf_Op storage[3], *operations;
	size_t count;
	uint64_t cfa, value;
	bool is_value;
	if (dwarf_frame_cfa(frame, &operations, &count) != 0)
		return false;
	if (dwarf_expression_evaluate(isa, &state, operations, count, 0, &cfa, &is_value) < 0)
		return false;
	begin_step(step, cfa);
	for (int number = 0; number < isa->register_count; number++) {
		uint8_t slot = isa->register_slots[number];
		if (dwarf_frame_register(frame, number, storage, &operations, &count) != 0 || count == 0)
			continue;
		if (dwarf_expression_evaluate(isa, &state, operations, count, cfa, &value, &is_value) < 0) {
			step->caller->known &= ~REGISTER_BIT(slot);
		} else if (is_value) {
			step->caller->values[slot] = value;
			step->caller->known |= REGISTER_BIT(slot);
		} else {
			restore(step, slot, value);
		}
	}
	int return_column = dwarf_frame_info(frame, NULL, NULL, NULL);
	if (HAS_LINK_REGISTER && return_column >= 0 && return_column < isa->register_count)
		return_through(step, isa->register_slots[return_column]);
	return true;
}

bool cfi_row_apply(const struct isa *isa, const struct cfi_row *row, const struct frame_state *state,
		   uint64_t *ret_unread)
{
	struct step step = { state, state->registers, state->registers->values[REGISTER_SP] };
	bool has_cfa = row->expressions ? apply_expressions(isa, row->expressions, &step) : apply_simple(row, &step);
	*ret_unread = step.unread;
	step.caller->values[REGISTER_PC] = return_address_strip(step.caller->values[REGISTER_PC]);
	if (HAS_LINK_REGISTER && !row->is_signal_frame)
		step.caller->known &= ~REGISTER_BIT(REGISTER_LINK); /* the call has overwritten the caller's */
	return has_cfa && step.caller->known & REGISTER_BIT(REGISTER_PC);
}
