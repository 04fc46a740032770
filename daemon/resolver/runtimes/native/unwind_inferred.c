#include "daemon/resolver/runtimes/native/unwind_inferred.h"

#include "daemon/resolver/process/elf_mapping.h"
#include "elf/cfi.h"
#include "elf/eh_frame.h"

static const struct frame_rule no_rule;

const struct frame_rule *unwind_inferred_rule(struct unwind *unwind, const struct mapping *mapping,
					      enum inference inference)
{
	const struct catalog *catalog = &unwind->process->context->catalog;
	uint32_t location = unwind->locations->items[unwind->locations->count - 1];
	const struct code *code = catalog->codes.items[catalog->locations.items[location].code];
	struct frame_site site = { .inference = inference, .is_interrupted = unwind->is_interrupted };
	if (elf_mapping_vaddr(unwind->process, mapping, unwind_address(unwind), &site.pc) < 0)
		return &no_rule;
	site.pc += !unwind->is_interrupted;
	/* Only a symbol's bounds are sure. Nameless code may begin at any address that is called, and hold several
	 * functions. */
	bool is_named = symbols_find(image_symbols(mapping->image), code->file_address) != NULL;
	if (code->layout == HOTASM__CODE__LAYOUT__COMPILED && is_named) {
		site.entry = code->file_address;
		site.end = site.entry + code->size;
	}
	return cfi_table_infer(image_cfi(mapping->image), site);
}

bool unwind_is_signal_trampoline(const struct unwind *unwind, uint64_t address)
{
	const struct mapping *mapping = process_mapping(unwind->process, address);
	struct frame_site site = { .inference = INFER_SIGNAL };
	if (!mapping || elf_mapping_vaddr(unwind->process, mapping, address, &site.pc) < 0)
		return false;
	return cfi_table_infer(image_cfi(mapping->image), site)->kind == FRAME_SIGNAL;
}

bool unwind_is_planted(const struct unwind *unwind, uint64_t address)
{
	const struct mapping *mapping = process_mapping(unwind->process, address);
	uint64_t vaddr, start, end;
	if (!mapping || elf_mapping_vaddr(unwind->process, mapping, address, &vaddr) < 0 || mapping->image->file->is_go)
		return false;
	const struct symbol *symbol = symbols_find(image_symbols(mapping->image), vaddr);
	bool is_entry = symbol && symbol->start == vaddr;
	if (!is_entry && eh_frame_function_bounds(mapping->image->file, vaddr, &start, &end) == 0)
		is_entry = start == vaddr;
	uint64_t target;
	return is_entry && !unwind_follows_call(unwind, address, &target);
}

static bool is_return_address(const struct unwind *unwind, uint64_t address)
{
	uint64_t target;
	return unwind_follows_call(unwind, address, &target) || unwind_is_signal_trampoline(unwind, address) ||
	       unwind_is_planted(unwind, address);
}

static enum unwind_step apply(struct unwind *unwind, const struct mapping *mapping, const struct frame_rule *rule)
{
	if (rule->kind == FRAME_UNKNOWN || rule->kind == FRAME_OUTERMOST)
		return rule->kind == FRAME_OUTERMOST ? UNWIND_ROOT : UNWIND_NOT_MINE;

	struct registers caller;
	if (!unwind_evaluate_rule(unwind, rule, mapping->image->file->isa->pointer_bytes, &caller))
		return UNWIND_NOT_MINE;
	if (rule->kind == FRAME_CALLED &&
	    (!is_callers_sp(caller.values[REGISTER_SP], unwind_register(unwind, REGISTER_SP)) ||
	     !is_return_address(unwind, caller.values[REGISTER_PC])))
		return UNWIND_NOT_MINE;
	unwind->registers = caller;
	unwind->is_interrupted = rule->kind == FRAME_SIGNAL;
	unwind->is_sp_rough = false;
	return UNWIND_CALLER;
}

enum unwind_step unwind_by_inference(struct unwind *unwind, const struct mapping *mapping)
{
	const struct frame_rule *rule = unwind_inferred_rule(unwind, mapping, INFER_ANY);
	enum unwind_step step = apply(unwind, mapping, rule);
	bool is_beyond_copy = *unwind->missed_address >= unwind_register(unwind, REGISTER_SP);
	if (step != UNWIND_NOT_MINE || rule->kind != FRAME_CALLED || is_beyond_copy)
		return step;
	return apply(unwind, mapping, unwind_inferred_rule(unwind, mapping, INFER_FROM_ENTRY));
}
