#include "daemon/resolver/runtimes/branch_targets.h"

#include "daemon/resolver/runtimes/runtime.h"

void branch_targets_collect(const struct code *code, const struct decoded *instruction, u64_vec *offsets)
{
	uint64_t target = instruction->target ? instruction->target : instruction->reference;
	/* With the top bit flipped, signed offsets sort as unsigned ones. */
	if (target && target - code->address >= code->size)
		vec_add(offsets, (target - code->address) ^ 1ULL << 63);
}

/* Out of step, this finds addresses that the report will never ask about, which does no harm. */
static void find_targets(const struct code *code, u64_vec *offsets)
{
	struct cursor bytes = cursor_of(code->data.items, code->data.count);
	for (uint64_t at = 0; at < code->size && bytes.left > 0;) {
		struct decoded instruction = { .length = 1 };
		disasm_decode(code->is_32_bit ? DISASM_32_BIT : DISASM_64_BIT, bytes, code->address + at, &instruction);
		branch_targets_collect(code, &instruction, offsets);
		at += instruction.length;
		cursor_skip(&bytes, instruction.length);
	}
}

static void name_targets(struct catalog *catalog, struct code *code, u64_vec *offsets, target_namer *name,
			 void *context)
{
	vec_sort(offsets, compare_u64);
	for (size_t i = 0; i < offsets->count; i++) {
		int64_t offset = (int64_t)(offsets->items[i] ^ 1ULL << 63);
		_cleanup_free_ char *text =
			i == 0 || offsets->items[i] != offsets->items[i - 1] ? name(context, offset) : NULL;
		if (text)
			vec_add(&code->branch_targets, { offset, catalog_string(catalog, text) });
	}
}

void branch_targets_name(struct catalog *catalog, struct code *code, target_namer *name, void *context)
{
	_cleanup_vec_ u64_vec offsets = { 0 };
	find_targets(code, &offsets);
	name_targets(catalog, code, &offsets, name, context);
}

static char *name_live_target(void *context, int64_t offset)
{
	const struct lookup *start = context;
	return runtimes_name(start->process, start->address + (uint64_t)offset, start->time_ns);
}

void branch_targets_name_collected(struct process *process, struct code *code, u64_vec *offsets, uint64_t time_ns)
{
	struct lookup start = { .process = process, .address = code->address, .time_ns = time_ns };
	name_targets(&process->context->catalog, code, offsets, name_live_target, &start);
}

void branch_targets_name_live(struct process *process, struct code *code, uint64_t time_ns)
{
	_cleanup_vec_ u64_vec offsets = { 0 };
	find_targets(code, &offsets);
	branch_targets_name_collected(process, code, &offsets, time_ns);
}
