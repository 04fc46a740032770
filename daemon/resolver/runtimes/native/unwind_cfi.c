#include "daemon/resolver/runtimes/native/unwind_cfi.h"

#include <dwarf.h>

#include "daemon/resolver/process/elf_mapping.h"
#include "elf/debug_info.h"
#include "elf/dwarf_expression.h"

#define CALLEE_SAVED (1U << REGISTER_BX | 1U << REGISTER_BP | 0xf000U)

/* How to leave the frame at one address. Nearly always that is a register plus a constant, and slots near that. */
struct rule {
	Dwarf_Frame *frame; /* kept only if it takes expressions */
	bool is_signal, is_root;
	uint8_t base, saved_count;
	int32_t offset;
	struct {
		int32_t offset;
		uint8_t number;
	} saved[7];
};

struct unwind_rules {
	Dwarf_CFI *eh_frame;
	struct map by_vaddr;
};

static struct rule no_rule;

void unwind_rules_free(struct unwind_rules *rules)
{
	if (!rules)
		return;
	for (size_t i = 0; i < rules->by_vaddr.capacity; i++) {
		struct rule *rule = (struct rule *)rules->by_vaddr.slots[i].value;
		if (rule && rule != &no_rule) {
			free(rule->frame);
			free(rule);
		}
	}
	map_clear(&rules->by_vaddr);
	dwarf_cfi_end(rules->eh_frame);
	free(rules);
}

/* Returns false if the frame is not that simple. */
static bool simplify(Dwarf_Frame *frame, struct rule *rule)
{
	Dwarf_Op storage[3], *operations;
	size_t count;
	if (dwarf_frame_cfa(frame, &operations, &count) != 0 || count != 1 || operations[0].atom != DW_OP_bregx ||
	    operations[0].number >= REGISTER_COUNT)
		return false;
	rule->base = (uint8_t)operations[0].number;
	rule->offset = (int32_t)operations[0].number2;
	for (int number = 0; number < REGISTER_COUNT; number++) {
		if (!((CALLEE_SAVED | 1U << REGISTER_PC) & 1U << number))
			continue;
		if (dwarf_frame_register(frame, number, storage, &operations, &count) != 0)
			return false;
		rule->is_root |= number == REGISTER_PC && count == 0;
		if (count == 0)
			continue;
		if (count != 2 || operations[0].atom != DW_OP_call_frame_cfa || operations[1].atom != DW_OP_plus_uconst)
			return false;
		rule->saved[rule->saved_count].number = (uint8_t)number;
		rule->saved[rule->saved_count++].offset = (int32_t)operations[1].number;
	}
	return true;
}

static const struct rule *find_rule(struct resolver_context *context, struct image *image, uint64_t vaddr)
{
	if (!image->rules)
		image->rules = xcopy(&(struct unwind_rules){ .eh_frame = dwarf_getcfi_elf(image->file->elf) },
				     sizeof(*image->rules));
	struct rule *rule = map_get_pointer(&image->rules->by_vaddr, vaddr, 0);
	if (rule)
		return rule;

	Dwarf_Frame *frame = NULL;
	if (dwarf_cfi_addrframe(image->rules->eh_frame, vaddr, &frame) != 0) {
		/* Go's rules do not say where the frame pointer is, or where a stack ends. */
		struct debug_info *info =
			image->file->is_go ? NULL : image_debug_info(image, resolver_context_dwarf_bytes(context));
		if (!info || dwarf_cfi_addrframe(dwarf_getcfi(debug_info_dwarf(info)), vaddr, &frame) != 0)
			frame = NULL;
	}
	rule = frame ? xcalloc(1, sizeof(*rule)) : &no_rule;
	if (frame && (dwarf_frame_info(frame, NULL, NULL, &rule->is_signal) != REGISTER_PC || rule->is_signal ||
		      !simplify(frame, rule)))
		rule->frame = take_ptr(frame);
	free(frame);
	map_put_pointer(&image->rules->by_vaddr, vaddr, 0, rule);
	return rule;
}

static enum unwind_step apply_simple(struct unwind *unwind, const struct rule *rule)
{
	struct registers *registers = &unwind->registers;
	uint64_t base = unwind_register(unwind, rule->base), top = base + (uint64_t)rule->offset,
		 sp = registers->values[REGISTER_SP];
	if (base == 0)
		return UNWIND_STUCK;
	registers->known = (registers->known & CALLEE_SAVED) | 1U << REGISTER_SP;
	registers->values[REGISTER_SP] = top;
	for (size_t i = 0; i < rule->saved_count; i++) {
		/* In an epilogue, the rules still name the slots of registers that have been popped. */
		uint64_t slot = top + (uint64_t)rule->saved[i].offset;
		if (slot >= sp || rule->saved[i].number == REGISTER_PC) {
			registers->values[rule->saved[i].number] = unwind_read(unwind, slot);
			registers->known |= 1U << rule->saved[i].number;
		}
	}
	return top > sp && unwind_register(unwind, REGISTER_PC) ? UNWIND_CALLER : UNWIND_STUCK;
}

static enum unwind_step apply_expressions(struct unwind *unwind, Dwarf_Frame *frame)
{
	Dwarf_Op storage[3], *operations;
	size_t count;
	uint64_t top, value;
	bool is_value;
	if (dwarf_frame_cfa(frame, &operations, &count) != 0 ||
	    dwarf_expression_evaluate(unwind, operations, count, 0, &top, &is_value) < 0)
		return UNWIND_STUCK;

	struct registers caller = unwind->registers;
	caller.known = (caller.known & CALLEE_SAVED) | 1U << REGISTER_SP;
	caller.values[REGISTER_SP] = top;
	for (int number = 0; number < REGISTER_COUNT; number++) {
		if (dwarf_frame_register(frame, number, storage, &operations, &count) != 0 || count == 0)
			continue;
		if (dwarf_expression_evaluate(unwind, operations, count, top, &value, &is_value) < 0) {
			caller.known &= ~(1U << number);
		} else if (is_value || value >= unwind->registers.values[REGISTER_SP]) {
			caller.values[number] = is_value ? value : unwind_read(unwind, value);
			caller.known |= 1U << number;
		}
	}
	unwind->registers = caller;
	return unwind_register(unwind, REGISTER_PC) ? UNWIND_CALLER : UNWIND_STUCK;
}

enum unwind_step unwind_by_cfi(struct unwind *unwind, const struct mapping *mapping)
{
	uint64_t vaddr, address = unwind_address(unwind);
	if (elf_mapping_vaddr(unwind->process, mapping, address, &vaddr) < 0)
		return UNWIND_NOT_MINE;
	const struct rule *rule = find_rule(unwind->process->context, mapping->image, vaddr);
	if (rule == &no_rule)
		return UNWIND_NOT_MINE;
	/* Nothing called the trampoline that a signal handler returns to. */
	unwind_add_frame(unwind, rule->is_signal ? unwind->registers.values[REGISTER_PC] : address);
	unwind->is_interrupted = rule->is_signal;
	return rule->frame     ? apply_expressions(unwind, rule->frame)
	       : rule->is_root ? UNWIND_ROOT
			       : apply_simple(unwind, rule);
}
