/* A card's address is the table's base plus the shifted address of the reference. The compiler loads the base as a
 * constant, often before a loop and far from its use, so a data-flow analysis finds the registers that hold the base or
 * a sum with it on every path. A set of registers has a bit for each DWARF number, and above those for the first
 * slots of the frame, to which the base may be spilled. */

#include "daemon/resolver/runtimes/hotspot/explain/card_marks.h"

#include "isa/registers.h"

#define FIRST_SLOT_BIT 33 /* above the general and vector registers */

/* What one instruction does to those registers. */
struct step {
	uint64_t overwrites;
	uint64_t sources, result; /* `result` points into the table if one of `sources` does */
	uint64_t addressing;      /* the registers in the address of a single byte that it reads or writes */
	bool loads_base, writes_byte;
	bool is_reached;
	uint64_t pointers; /* the registers that point into the table before it runs */
};

/* Returns 0 if the collector has no card table with a fixed base. */
static uint64_t read_base(struct vm *vm)
{
	static const char *const collectors[] = { "UseG1GC", "UseParallelGC", "UseSerialGC", "UseConcMarkSweepGC" };
	static const char *const path_8[] = { "Universe::_collectedHeap", "CollectedHeap::_barrier_set",
					      "CardTableModRefBS::byte_map_base" };
	static const char *const path[] = { "BarrierSet::_barrier_set", "CardTableBarrierSet::_card_table",
					    "CardTable::_byte_map_base" };
	/* On a small machine, JDK 8 uses the serial collector without setting its flag. */
	bool has_cards = vm->layout.major_version == 8 && !vm_structs_flag(vm->tables, "UseShenandoahGC", false);
	for (size_t i = 0; i < ARRAY_SIZE(collectors); i++)
		has_cards |= vm_structs_flag(vm->tables, collectors[i], false);
	uint64_t address = 0;
	for (size_t i = 0; has_cards && i < ARRAY_SIZE(path); i++) {
		const char *name = vm->layout.major_version == 8 ? path_8[i] : path[i];
		struct vm_field field = vm_structs_field(vm->tables, name);
		if (!field.width)
			vm_warn_lacking(vm, "card marks", name);
		address = vm_read(vm, field, address);
		if (address == 0)
			break;
	}
	return address;
}

static uint64_t bit_of(struct operand_register reg)
{
	return reg.name && reg.dwarf_number >= 0 && reg.dwarf_number < 64 ? UINT64_C(1) << reg.dwarf_number : 0;
}

/* The slots that an operand covers. */
static uint64_t slots_of(const struct operand *operand)
{
	const struct operand_memory *memory = &operand->memory;
	if (operand->kind != OPERAND_MEMORY || memory->base.dwarf_number != REGISTER_SP || memory->index.name)
		return 0;
	uint64_t slots = 0, start = (uint64_t)memory->displacement;
	for (uint64_t slot = start / 8; slot < 64 - FIRST_SLOT_BIT && slot * 8 < start + operand->bytes; slot++)
		slots |= UINT64_C(1) << (FIRST_SLOT_BIT + slot);
	return slots;
}

static struct step step_of(const struct hot_nmethod *nmethod, size_t index, uint64_t base)
{
	struct operands operands = hot_nmethod_operands(nmethod, index);
	bool is_call = nmethod->instructions.items[index].decoded.flow == FLOW_CALL;
	struct step step = { .overwrites = operands.overwrites };
	/* Whatever a call preserves, the compiler knows: it would not use a register that the call had overwritten. */
	if (is_call)
		return step;
	bool passes_on = operands.is_move || streq(operands.mnemonic, "add") || streq(operands.mnemonic, "lea");
	for (size_t i = 0; i < operands.count; i++) {
		const struct operand *operand = &operands.items[i];
		uint64_t slots = slots_of(operand);
		if (slots) {
			bool holds_pointer = operand->bytes == sizeof(base) && passes_on;
			step.overwrites |= operand->is_written ? slots : 0;
			step.sources |= holds_pointer && operand->is_read ? slots : 0;
			step.result |= holds_pointer && operand->is_written ? slots : 0;
		} else if (operand->kind == OPERAND_IMMEDIATE) {
			step.loads_base = operands.is_move && operand->immediate == base;
		} else if (operand->kind == OPERAND_REGISTER && operand->bytes >= sizeof(base) && passes_on) {
			step.sources |= operand->is_read ? bit_of(operand->reg) : 0;
			step.result |= operand->is_written ? bit_of(operand->reg) : 0;
		} else if (operand->kind == OPERAND_ADDRESS) {
			step.sources |= bit_of(operand->memory.base) | bit_of(operand->memory.index);
		} else if (operand->kind == OPERAND_MEMORY && operand->bytes == 1 && !operand->memory.displacement) {
			step.addressing = bit_of(operand->memory.base) | bit_of(operand->memory.index);
			step.writes_byte = operand->is_written;
		}
	}
	return step;
}

/* A set only shrinks once its instruction has been reached, so each instruction is queued a bounded number of times. */
static void reach(struct step *steps, ssize_t index, uint64_t pointers, u32_vec *queue)
{
	if (index < 0)
		return;
	struct step *step = &steps[index];
	if (step->is_reached && (step->pointers & pointers) == step->pointers)
		return;
	step->pointers = step->is_reached ? step->pointers & pointers : pointers;
	step->is_reached = true;
	vec_add(queue, (uint32_t)index);
}

static void flow_from(const struct hot_nmethod *nmethod, struct step *steps, size_t entry)
{
	_cleanup_vec_ u32_vec queue = { 0 };
	reach(steps, (ssize_t)entry, 0, &queue);
	while (queue.count > 0) {
		size_t index = queue.items[--queue.count];
		const struct step *step = &steps[index];
		const struct decoded *decoded = &nmethod->instructions.items[index].decoded;
		uint64_t pointers = step->pointers & ~step->overwrites;
		if (step->loads_base || (step->sources & step->pointers))
			pointers |= step->result;
		if (decoded->flow == FLOW_BRANCH || decoded->flow == FLOW_JUMP)
			reach(steps, hot_nmethod_find(nmethod, decoded->target - nmethod->code->address), pointers,
			      &queue);
		bool falls_through =
			decoded->flow != FLOW_JUMP && decoded->flow != FLOW_RETURN && decoded->flow != FLOW_TRAP;
		if (falls_through && index + 1 < nmethod->instructions.count)
			reach(steps, (ssize_t)index + 1, pointers, &queue);
	}
}

void card_marks_explain(struct hot_nmethod *nmethod)
{
	uint64_t base = read_base(nmethod->vm);
	bool is_used = false;
	vec_foreach(instruction, &nmethod->instructions)
		is_used |= instruction->decoded.reference == base;
	if (base == 0 || !is_used)
		return;
	size_t count = nmethod->instructions.count;
	_cleanup_free_ struct step *steps = xcalloc(count, sizeof(*steps));
	for (size_t i = 0; i < count; i++)
		steps[i] = step_of(nmethod, i, base);
	/* Exception handlers and the cases of a jump table have no direct jump to them. Padding leads nowhere. */
	for (size_t i = 0; i < count; i++)
		if (!steps[i].is_reached && nmethod->instructions.items[i].decoded.flow != FLOW_PADDING)
			flow_from(nmethod, steps, i);
	for (size_t i = 0; i < count; i++) {
		if (steps[i].loads_base)
			hot_nmethod_note(nmethod, i, "card table");
		else if (steps[i].addressing & steps[i].pointers)
			hot_nmethod_note(nmethod, i, steps[i].writes_byte ? "card mark" : "card");
	}
}
