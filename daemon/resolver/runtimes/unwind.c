#include "daemon/resolver/runtimes/unwind.h"

#include "daemon/resolver/process/elf_mapping.h"

#define CALL_BYTES 8 /* enough for the longest call instruction that compilers emit */

uint32_t unwind_add_frame(struct unwind *unwind, uint64_t address)
{
	return *vec_add(unwind->locations,
			runtimes_locate(unwind->process, address, unwind->time_ns, !unwind->is_sampled));
}

void unwind_remember_step_at(struct unwind *unwind, uint64_t address, struct cached_step step)
{
	step.address = address;
	step.code_version = unwind->process->code_version;
	step.runtime = unwind->runtime;
	step_cache_put(&unwind->process->context->steps, step);
}

void unwind_remember_step(struct unwind *unwind, struct cached_step step)
{
	assert(!unwind->is_interrupted);
	unwind_remember_step_at(unwind, unwind->registers.values[REGISTER_PC], step);
}

void unwind_remember_file_step(struct unwind *unwind, const struct image *image, uint64_t vaddr,
			       struct cached_step step)
{
	step.location = unwind_last_location(unwind);
	/* A file that has been overwritten gives no new locations, and the one that stands in for them can change. */
	if (id_index_find(&image->locations, hash_pair(vaddr, true), it == step.location) != NO_ID)
		unwind_remember_step(unwind, step);
}

struct frame_state unwind_frame_state(struct unwind *unwind, uint8_t word_bytes)
{
	return (struct frame_state){ &unwind->registers, unwind->stack_start, unwind->stack, word_bytes,
				     unwind->missed_address };
}

/* Returns false if a formula needs a register that is not known, or a word that was not copied. */
static bool evaluate(const struct frame_state *state, struct formula formula, bool is_needed, uint64_t *ret)
{
	if (!formula.is_known || !(state->registers->known & REGISTER_BIT(formula.base)))
		return false;
	uint64_t value = state->registers->values[formula.base] + (uint64_t)formula.offsets[0];
	for (size_t i = 1; i <= formula.loads; i++) {
		uint64_t address = value;
		if (!frame_state_peek(state, address, &value)) {
			if (is_needed)
				frame_state_miss(state, address);
			return false;
		}
		value += (uint64_t)formula.offsets[i];
	}
	*ret = value;
	return true;
}

bool unwind_evaluate_rule(struct unwind *unwind, const struct frame_rule *rule, uint8_t word_bytes,
			  struct registers *ret)
{
	struct frame_state state = unwind_frame_state(unwind, word_bytes);
	const uint64_t needed = REGISTER_BIT(REGISTER_PC) | REGISTER_BIT(REGISTER_SP);
	*ret = (struct registers){ .is_32_bit = unwind->registers.is_32_bit };
	for (unsigned number = 0; number < REGISTER_COUNT; number++)
		if (evaluate(&state, rule->caller[number], needed & REGISTER_BIT(number), &ret->values[number]))
			ret->known |= REGISTER_BIT(number);
	ret->values[REGISTER_PC] = return_address_strip(ret->values[REGISTER_PC]);
	return (ret->known & needed) == needed;
}

bool unwind_follows_call(const struct unwind *unwind, uint64_t address, uint64_t *ret_target)
{
	uint8_t bytes[CALL_BYTES];
	const struct mapping *mapping = process_mapping(unwind->process, address - 1);
	if (!mapping)
		return false;
	/* A file can be read without a system call, and after the process has gone. */
	uint64_t vaddr;
	if (elf_mapping_vaddr(unwind->process, mapping, address - 1, &vaddr) == 0) {
		const struct elf_file *file = mapping->image->file;
		struct cursor code = elf_file_bytes_at(file, vaddr + 1 - sizeof(bytes)), before;
		if (cursor_take(&code, sizeof(bytes), &before) == 0)
			return file->isa->ends_with_call(before, address, ret_target);
	}
	if (process_read(unwind->process, address - sizeof(bytes), bytes, sizeof(bytes)) < 0)
		return false;
	return isa_host()->ends_with_call(cursor_of(bytes, sizeof(bytes)), address, ret_target);
}
