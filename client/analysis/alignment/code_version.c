#include "client/analysis/alignment/code_version.h"

#include "client/analysis/code/control_flow.h"

static void add_instruction(struct code_version *version, const struct basic_blocks *blocks,
			    const struct instruction *instruction)
{
	const struct summary *summary = version->analysis->summary;
	uint32_t index = (uint32_t)version->instructions.count;
	struct version_instruction item = {
		.instruction = instruction,
		.print = fingerprint_of(summary->profile, blocks->code, instruction),
		.block = basic_blocks_at(blocks, (uint32_t)(instruction->address - blocks->code->address)),
		.partner = NO_NODE,
	};
	item.is_padding = item.print.flow == FLOW_PADDING || (item.block == NO_NODE && !instruction->totals);
	struct version_block *block = item.block == NO_NODE ? NULL : vec_at(&version->blocks, item.block);
	if (block && !item.is_padding) {
		item.starts_block = block->length++ == 0;
		if (item.starts_block)
			block->first = index;
		block->end = index + 1;
		block->shape = hash_pair(block->shape, item.print.shape);
	}
	vec_add(&version->instructions, item);
}

static bool is_same_code(const struct code_version *version, const struct profile *profile, uint32_t index)
{
	const struct profile_code *ours = version->listing.code, *theirs = profile_code(profile, index);
	return ours->size == theirs->size && ours->bytes.left == theirs->bytes.left &&
	       ours->file_address == theirs->file_address &&
	       memcmp(ours->bytes.at, theirs->bytes.at, ours->bytes.left) == 0 &&
	       streq(profile_method(code_version_profile(version), ours->method),
		     profile_method(profile, theirs->method));
}

/* With stacks, each copy of the code has calls of its own. Without them, all copies give the same callee's samples. */
static void add_calls(struct code_version *version, const struct version_run *run, uint32_t code, bool is_first_copy)
{
	const struct summary *summary = run->analysis->summary;
	if (summary->profile->has_stacks != code_version_profile(version)->has_stacks)
		return;
	vec_foreach(item, &version->instructions) {
		struct call_cost call = listing_call_cost(&version->listing, item->instruction, summary, code);
		if (!call.totals || (call.is_callees_self && !is_first_copy))
			continue;
		double share = totals_share(call.totals, &summary->total, summary->main_event);
		item->call_share += share;
		item->call_cost += share * run->cost;
		item->is_callees_self = call.is_callees_self;
	}
}

/* One run can have the code several times, once for each process. */
static void add_run(struct code_version *version, const struct version_run *run)
{
	const struct summary *summary = run->analysis->summary;
	uint32_t code = UINT32_MAX;
	bool is_same = false, has_code = false;
	vec_foreach(address, &summary->sampled_addresses) {
		if (address->code != code) {
			is_same = is_same_code(version, summary->profile, address->code);
			if (is_same)
				add_calls(version, run, address->code, !has_code);
		}
		code = address->code;
		has_code |= is_same;
		ssize_t index =
			is_same ? listing_find(&version->listing, version->listing.code->address + address->offset)
				: -1;
		if (index < 0)
			continue;
		struct totals totals = summary_totals_at(summary, address);
		double share = totals_share(&totals, &summary->total, summary->main_event);
		version->instructions.items[index].share += share;
		version->instructions.items[index].cost += share * run->cost;
	}
	version->run_count += has_code;
}

static void add_costs(struct code_version *version, const struct version_source *source)
{
	for (size_t i = 0; i < source->run_count; i++)
		add_run(version, &source->runs[i]);
	vec_foreach(item, &version->instructions) {
		double runs = (double)MAX(version->run_count, 1);
		item->share /= runs;
		item->cost /= runs;
		item->call_share /= runs;
		item->call_cost /= runs;
		version->share += item->share;
		version->cost += item->cost;
	}
}

void code_version_make(const struct version_source *source, struct code_version *ret)
{
	const struct analysis *analysis = source->analysis;
	uint32_t code = source->code;
	const struct summary *summary = analysis->summary;
	struct region whole = regions_whole(summary, code);
	*ret = (struct code_version){ analysis, code };
	listing_make_without_call_costs(summary, &whole, &ret->listing);

	_cleanup_(basic_blocks_clear) struct basic_blocks blocks;
	basic_blocks_find(summary->profile, ret->listing.code, summary->sampled_addresses.items + whole.first_address,
			  whole.address_count, &blocks);
	vec_foreach(instruction, &ret->listing.instructions)
		add_instruction(ret, &blocks, instruction);
	add_costs(ret, source);
	_cleanup_(graph_clear) struct graph graph;
	control_flow_make(&blocks, &graph);
	loop_forest_make(&graph, &ret->forest);
}

void code_version_clear(struct code_version *version)
{
	listing_clear(&version->listing);
	vec_free(&version->instructions);
	vec_free(&version->blocks);
	loop_forest_clear(&version->forest);
}

bool *code_version_loop_blocks(const struct code_version *version, const struct loop *loop)
{
	const struct loop_forest *forest = &version->forest;
	bool *is_member = xcalloc(version->blocks.count + 1, sizeof(bool));
	ssize_t latch = listing_find(&version->listing, version->listing.code->address + loop->latch);
	uint32_t block = latch < 0 ? NO_NODE : version->instructions.items[latch].block;
	if (block == NO_NODE || forest->innermost[block] == NO_NODE)
		return is_member;

	/* An outer loop comes later in the forest than those inside it. */
	_cleanup_free_ bool *is_inside = xcalloc(forest->loops.count, sizeof(bool));
	is_inside[forest->innermost[block]] = true;
	for (size_t i = forest->innermost[block]; i-- > 0;)
		is_inside[i] = forest->loops.items[i].parent != NO_NODE && is_inside[forest->loops.items[i].parent];
	for (size_t i = 0; i < version->blocks.count; i++)
		is_member[i] = forest->innermost[i] != NO_NODE && is_inside[forest->innermost[i]];
	return is_member;
}

void code_version_choose_loop(struct code_version *version, const struct loop *loop)
{
	_cleanup_free_ bool *is_member = code_version_loop_blocks(version, loop);
	version->loop = loop;
	vec_foreach(item, &version->instructions)
		item->is_in_loop = item->block != NO_NODE && is_member[item->block];
}
