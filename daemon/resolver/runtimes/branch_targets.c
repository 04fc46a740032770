#include "daemon/resolver/runtimes/branch_targets.h"

#include "daemon/resolver/runtimes/runtime.h"

/* Offsets are signed. They are collected with this bit flipped, so that compare_u64() sorts them correctly. */
#define SIGN_BIT (1ULL << 63)

void branch_targets_collect(const struct code *code, const struct decoded *instruction, u64_vec *offsets)
{
	uint64_t target = instruction->target ? instruction->target : instruction->reference;
	if (target && target - code->address >= code->size)
		vec_add(offsets, (target - code->address) ^ SIGN_BIT);
}

/* Decodes the code from start to end. Such a linear sweep can misdecode after embedded data and find false branch
 * targets; they are harmless, because no listing looks them up. */
static void find_targets(const struct code *code, u64_vec *offsets)
{
	struct cursor bytes = cursor_of(code->data.items, code->data.count);
	for (uint64_t at = 0; at < code->size && bytes.left > 0;) {
		struct decoded instruction = { .length = 1 };
		code->isa->decode(bytes, code->address + at, &instruction);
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
		if (i > 0 && offsets->items[i] == offsets->items[i - 1])
			continue;
		int64_t offset = (int64_t)(offsets->items[i] ^ SIGN_BIT);
		_cleanup_free_ char *text = name(context, offset);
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
