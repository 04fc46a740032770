#include "client/analysis/code/basic_blocks.h"

#include <fnmatch.h>

#include "client/analysis/code/boundaries.h"

/* Functions after whose calls compilers put unrelated code. Go's morestack does return, but only to start the function
 * again, which is no loop. */
static const char *const never_returning[] = {
	/* C and C++ */
	"abort", "exit", "_exit", "_Exit", "quick_exit", "pthread_exit", "*longjmp", "*longjmp_chk", "__assert*fail",
	"__stack_chk_fail*", "__*_fatal", "__chk_fail", "__fortify_fail", "malloc_printerr", "_Unwind_Resume",
	"__cxa_throw*", "__cxa_rethrow", "__cxa_bad_*", "__clang_call_terminate", "std::terminate*", "std::*__throw_*",
	"std::__glibcxx_assert_fail*",
	/* Rust */
	"core::panicking::*", "std::panicking::begin_panic*", "core::*_fail", "core::*_failed", "core::cell::panic_*",
	"alloc::alloc::handle_alloc_error", "alloc::raw_vec::handle_error", "alloc::raw_vec::capacity_overflow",
	"std::process::abort", "std::process::exit",
	/* Go */
	"runtime.panic*", "runtime.goPanic*", "runtime.gopanic", "runtime.throw", "runtime.fatal", "runtime.morestack*",
	/* Java */
	"UncommonTrapBlob*", "*throw_*exception*", "*range_check_failed*"
};

enum mark {
	MARK_SAMPLED = 1,
	MARK_LEADER = 2, /* a jump leads to this offset */
};

struct step {
	uint32_t offset;
	struct decoded decoded;
};

struct builder {
	const struct profile *profile;
	struct basic_blocks *blocks;
	VEC(struct step) steps;
	uint8_t *marks;
	struct map returns; /* from a callee to an enum answer */
};

enum answer {
	RETURNS = 1,
	NEVER_RETURNS
};

/* A function, or the slot that holds its address, or 0. */
static uint64_t callee_of(const struct decoded *call)
{
	return call->target ? call->target : call->reference;
}

static bool is_named_never_returning(const struct builder *builder, uint64_t callee)
{
	const struct profile_code *code = builder->blocks->code;
	const char *name = profile_code_target_name(builder->profile, code, (int64_t)(callee - code->address));
	if (!name)
		return false;
	_cleanup_free_ char *plain = xstrndup(name, strcspn(name, "@("));
	for (size_t i = 0; i < ARRAY_SIZE(never_returning); i++)
		if (fnmatch(never_returning[i], plain, 0) == 0)
			return true;
	return false;
}

static bool call_returns(struct builder *builder, const struct decoded *call)
{
	uint64_t callee = callee_of(call);
	if (callee == 0)
		return true;
	if (!map_get(&builder->returns, callee, 0))
		map_put(&builder->returns, callee, 0,
			is_named_never_returning(builder, callee) ? NEVER_RETURNS : RETURNS);
	return map_get(&builder->returns, callee, 0) == RETURNS;
}

static void decode_steps(struct builder *builder)
{
	const struct profile_code *code = builder->blocks->code;
	for (uint32_t offset = 0; offset < code->size; offset++) {
		struct step step = { offset };
		uint8_t length = builder->blocks->lengths[offset];
		if (length == 0 || code->isa->decode(cursor_of(code->bytes.at + offset, length), code->address + offset,
						     &step.decoded) < 0)
			continue;
		vec_add(&builder->steps, step);
		uint64_t target = step.decoded.target - code->address;
		if (step.decoded.target && step.decoded.flow != FLOW_CALL && target < code->size)
			builder->marks[target] |= MARK_LEADER;
	}

	/* A compiled function ends in a call only if the callee does not return, whatever its name. */
	if (code->layout == HOTASM__CODE__LAYOUT__COMPILED && code->size != CODE_WINDOW_BYTES &&
	    builder->steps.count > 0) {
		const struct step *last = &builder->steps.items[builder->steps.count - 1];
		if (last->decoded.flow == FLOW_CALL && last->offset + last->decoded.length == code->size)
			map_put(&builder->returns, callee_of(&last->decoded), 0, NEVER_RETURNS);
	}
}

static void cut_into_blocks(struct builder *builder)
{
	struct basic_blocks *blocks = builder->blocks;
	struct basic_block *block = NULL;
	vec_foreach(step, &builder->steps) {
		const struct decoded *decoded = &step->decoded;
		bool is_fallen_into = block && block->end == step->offset && basic_block_falls_through(block);
		bool is_filler = decoded->flow == FLOW_PADDING || decoded->flow == FLOW_TRAP;
		if (is_filler && !is_fallen_into && !builder->marks[step->offset] && step->offset > 0)
			continue;
		if (!is_fallen_into || block->flow == FLOW_BRANCH || builder->marks[step->offset] & MARK_LEADER)
			block = vec_add(&blocks->list, { .start = step->offset });

		bool is_call = decoded->flow == FLOW_CALL;
		block->last = step->offset;
		block->end = step->offset + decoded->length;
		block->instructions++;
		block->calls += is_call;
		block->flow = is_call && !call_returns(builder, decoded) ? FLOW_TRAP : decoded->flow;
		block->jumps_indirectly = decoded->flow == FLOW_JUMP && !decoded->target && !decoded->is_pc_relative;
		uint64_t target = decoded->target - blocks->code->address;
		block->target =
			decoded->target && !is_call && target < blocks->code->size ? (uint32_t)target : UINT32_MAX;
	}
}

void basic_blocks_find(const struct profile *profile, const struct profile_code *code,
		       const struct sampled_address *addresses, size_t address_count, struct basic_blocks *ret)
{
	*ret = (struct basic_blocks){ code, boundaries_find(code, addresses, address_count) };
	struct builder builder = { profile, ret, .marks = xcalloc(code->size, 1) };
	for (size_t i = 0; i < address_count; i++)
		builder.marks[addresses[i].offset] |= MARK_SAMPLED;
	decode_steps(&builder);
	cut_into_blocks(&builder);
	vec_free(&builder.steps);
	map_clear(&builder.returns);
	free(builder.marks);
}

void basic_blocks_clear(struct basic_blocks *blocks)
{
	free(blocks->lengths);
	vec_free(&blocks->list);
}

uint32_t basic_blocks_at(const struct basic_blocks *blocks, uint32_t offset)
{
	size_t index = vec_partition_point(&blocks->list, it->end <= offset);
	return index < blocks->list.count && blocks->list.items[index].start <= offset ? (uint32_t)index : NO_NODE;
}

struct instruction_traits basic_blocks_traits(const struct basic_blocks *blocks, const struct basic_block *block)
{
	struct instruction_traits traits = { 0 };
	blocks->code->isa->traits(cursor_of(blocks->code->bytes.at + block->start, block->end - block->start), &traits);
	return traits;
}
