#include "client/analysis/code/loops.h"

#include "client/analysis/code/control_flow.h"
#include "client/analysis/code/loop_forest.h"
#include "client/analysis/code/loop_totals.h"

/* How well a block's last instruction stands for its loop, whose source line is taken from the best. */
enum latch_rank {
	LATCH_NONE,
	LATCH_EXITS,
	LATCH_REPEATS,
	LATCH_EXITS_FROM_HEADER,
	LATCH_EXITS_OR_REPEATS,
};

/* A loop of the forest, hot or not. */
struct candidate {
	struct loop loop;
	bool is_hot;
	enum latch_rank latch_rank;
	uint32_t frame_pointer_accesses, sampled_frame_pointer_accesses;
	uint32_t framed_instructions; /* those outside its inner loops that have an inline frame */
};

/* The loops of one code. */
struct survey {
	const struct summary *summary;
	struct region whole;
	double least_share; /* of a hot loop */
	struct basic_blocks blocks;
	bool *is_sampled; /* for each block */
	struct graph graph;
	struct loop_forest forest;
	struct candidate *candidates; /* for each loop of the forest */
	/* From a candidate and an inlined call, to how many of the candidate's own instructions that call led to. */
	struct map inlined_instructions;
};

static double least_share_in(const struct summary *summary, const struct profile_code *code)
{
	return summary_matches_method(summary, code->method) ? 0 : loops_least_share(summary->view);
}

static bool is_hot(const struct summary *summary, double least, const struct totals *totals)
{
	for (size_t event = 0; event < summary->profile->event_count; event++)
		if (totals->samples[event] > 0 && totals_share(totals, &summary->total, event) >= least)
			return true;
	return false;
}

static struct candidate *candidate_of(const struct survey *survey, uint32_t node)
{
	uint32_t index = survey->forest.innermost[node];
	return index == NO_NODE ? NULL : &survey->candidates[index];
}

static struct candidate *outer_candidate(const struct survey *survey, size_t index)
{
	assert(survey->candidates);
	uint32_t parent = survey->forest.loops.items[index].parent;
	return parent == NO_NODE ? NULL : &survey->candidates[parent];
}

/* Returns whether any loop is hot. */
static bool add_samples(struct survey *survey)
{
	const struct sampled_address *addresses =
		survey->summary->sampled_addresses.items + survey->whole.first_address;
	for (size_t i = 0; i < survey->whole.address_count; i++) {
		uint32_t block = basic_blocks_at(&survey->blocks, addresses[i].offset);
		if (block == NO_NODE || survey->forest.innermost[block] == NO_NODE)
			continue;
		survey->is_sampled[block] = true;
		summary_add_address(&candidate_of(survey, block)->loop.self, survey->summary, &addresses[i]);
	}
	bool has_hot_loop = false;
	for (size_t i = 0; i < survey->forest.loops.count; i++) {
		struct candidate *candidate = &survey->candidates[i], *outer = outer_candidate(survey, i);
		totals_add(&candidate->loop.totals, &candidate->loop.self);
		if (outer)
			totals_add(&outer->loop.totals, &candidate->loop.totals);
		candidate->is_hot = is_hot(survey->summary, survey->least_share, &candidate->loop.totals);
		has_hot_loop |= candidate->is_hot;
	}
	for (size_t i = survey->forest.loops.count; i-- > 0;) {
		const struct candidate *outer = outer_candidate(survey, i);
		survey->candidates[i].loop.depth = outer ? outer->loop.depth + 1 : 1;
	}
	return has_hot_loop;
}

static void add_part(struct candidate *candidate, const struct candidate *part)
{
	struct loop *to = &candidate->loop;
	const struct loop *from = &part->loop;
	if (from->instructions > 0) {
		to->start = to->instructions > 0 ? MIN(to->start, from->start) : from->start;
		to->end = MAX(to->end, from->end);
	}
	to->instructions += from->instructions;
	to->loads += from->loads;
	to->stores += from->stores;
	to->stack_accesses += from->stack_accesses;
	to->calls += from->calls;
	to->sampled_stack_accesses += from->sampled_stack_accesses;
	to->sampled_calls += from->sampled_calls;
	to->divisions += from->divisions;
	to->locked += from->locked;
	to->vector_bits = MAX(to->vector_bits, from->vector_bits);
	to->has_scalable_vectors |= from->has_scalable_vectors;
	to->computes_in_vectors |= from->computes_in_vectors;
	to->has_jump_table |= from->has_jump_table;
	candidate->frame_pointer_accesses += part->frame_pointer_accesses;
	candidate->sampled_frame_pointer_accesses += part->sampled_frame_pointer_accesses;
}

/* Whether a sample was taken in a block, or below one of its calls. */
static bool has_samples(const struct survey *survey, const struct basic_block *block)
{
	bool found = survey->is_sampled[block - survey->blocks.list.items];
	for (uint32_t end = block->start; !found && block->calls > 0 && end < block->end;) {
		end += survey->blocks.lengths[end];
		found = callees_below(&survey->summary->callees, survey->whole.code, end) != NULL;
	}
	return found;
}

static void add_block(const struct survey *survey, struct candidate *candidate, const struct basic_block *block)
{
	struct instruction_traits traits = basic_blocks_traits(&survey->blocks, block);
	struct candidate part = { .loop = { .start = block->start,
					    .end = block->end,
					    .instructions = block->instructions,
					    .loads = traits.loads,
					    .stores = traits.stores,
					    .stack_accesses = traits.stack_pointer_accesses,
					    .calls = block->calls,
					    .divisions = traits.divisions,
					    .locked = traits.locked,
					    .vector_bits = traits.vector_bits,
					    .has_scalable_vectors = traits.has_scalable_vectors,
					    .computes_in_vectors = traits.computes_in_vectors,
					    .has_jump_table = block->jumps_indirectly },
				  .frame_pointer_accesses = traits.frame_pointer_accesses };
	if (has_samples(survey, block)) {
		part.loop.sampled_stack_accesses = traits.stack_pointer_accesses;
		part.loop.sampled_calls = block->calls;
		part.sampled_frame_pointer_accesses = traits.frame_pointer_accesses;
	}
	add_part(candidate, &part);
}

static void consider_latch(const struct survey *survey, struct candidate *candidate, uint32_t node)
{
	uint32_t header = survey->forest.loops.items[survey->forest.innermost[node]].header;
	bool exits = false, repeats = false;
	graph_foreach(next, &survey->graph, node) {
		const struct candidate *other = candidate_of(survey, *next);
		exits |= !other || (other != candidate && other->loop.depth <= candidate->loop.depth);
		repeats |= *next == header;
	}
	const struct basic_block *block = &survey->blocks.list.items[node];
	enum latch_rank rank = repeats ? LATCH_REPEATS : LATCH_NONE;
	if (exits && repeats)
		rank = LATCH_EXITS_OR_REPEATS;
	else if (exits)
		rank = node == header ? LATCH_EXITS_FROM_HEADER : LATCH_EXITS;
	if ((block->flow == FLOW_BRANCH || block->flow == FLOW_JUMP) && rank > candidate->latch_rank) {
		candidate->latch_rank = rank;
		candidate->loop.latch = block->last;
	}
}

static void count_inlined_instructions(struct survey *survey, struct candidate *candidate,
				       const struct basic_block *block)
{
	const struct profile *profile = survey->summary->profile;
	uint64_t index = (uint64_t)(candidate - survey->candidates);
	for (uint32_t offset = block->start; offset <= block->last; offset += survey->blocks.lengths[offset]) {
		uint32_t frame = profile_code_frame(survey->blocks.code, offset);
		candidate->framed_instructions += frame != 0;
		for (uint32_t call = profile_frame(profile, frame).parent; call;
		     call = profile_frame(profile, call).parent)
			map_put(&survey->inlined_instructions, index, call,
				map_get(&survey->inlined_instructions, index, call) + 1);
	}
}

/* The latch's own line may be that of an inlined comparison, such as an iterator's. The line that loops is the
 * innermost of its chain whose function also holds most of the loop's instructions. */
static uint32_t find_loop_frame(const struct survey *survey, size_t index)
{
	const struct candidate *candidate = &survey->candidates[index];
	uint32_t frame = profile_code_frame(survey->blocks.code, candidate->loop.latch);
	if (profile_frame(survey->summary->profile, frame).line == 0)
		frame = profile_code_frame(survey->blocks.code, candidate->loop.header);
	for (;;) {
		uint32_t call = profile_frame(survey->summary->profile, frame).parent;
		if (call == 0 ||
		    4 * map_get(&survey->inlined_instructions, index, call) > 3ULL * candidate->framed_instructions)
			return frame;
		frame = call;
	}
}

static bool has_frame_pointer(const struct basic_blocks *blocks)
{
	bool is_set = false;
	vec_foreach(block, &blocks->list) {
		struct instruction_traits traits = basic_blocks_traits(blocks, block);
		if (traits.reuses_frame_pointer)
			return false;
		is_set |= traits.sets_frame_pointer;
	}
	return is_set;
}

static void measure(struct survey *survey)
{
	for (uint32_t node = 0; node < survey->blocks.list.count; node++) {
		const struct basic_block *block = &survey->blocks.list.items[node];
		struct candidate *candidate = candidate_of(survey, node);
		if (!candidate)
			continue;
		add_block(survey, candidate, block);
		if (candidate->is_hot) {
			consider_latch(survey, candidate, node);
			count_inlined_instructions(survey, candidate, block);
		}
	}

	bool needs_frame_pointer = false;
	for (size_t i = 0; i < survey->forest.loops.count; i++) {
		struct candidate *candidate = &survey->candidates[i], *outer = outer_candidate(survey, i);
		if (outer)
			add_part(outer, candidate);
		needs_frame_pointer |= candidate->is_hot && candidate->frame_pointer_accesses > 0;
	}
	if (!needs_frame_pointer || !has_frame_pointer(&survey->blocks))
		return;
	for (size_t i = 0; i < survey->forest.loops.count; i++) {
		struct candidate *candidate = &survey->candidates[i];
		candidate->loop.stack_accesses += candidate->frame_pointer_accesses;
		candidate->loop.sampled_stack_accesses += candidate->sampled_frame_pointer_accesses;
	}
}

/* Appends the hot loops, each after the loop around it, and numbers them by their place in `found`. */
static void collect(struct survey *survey, loop_vec *found)
{
	for (size_t i = survey->forest.loops.count; i-- > 0;) {
		struct candidate *candidate = &survey->candidates[i];
		const struct candidate *outer = outer_candidate(survey, i);
		const struct forest_loop *shape = &survey->forest.loops.items[i];
		struct loop *loop = &candidate->loop;
		if (!candidate->is_hot)
			continue;
		/* A threaded interpreter's loop is headed by its jump table, which has no address. */
		bool has_block = shape->header < survey->blocks.list.count;
		loop->code = survey->whole.code;
		loop->header = has_block ? survey->blocks.list.items[shape->header].start : loop->start;
		if (candidate->latch_rank == LATCH_NONE)
			loop->latch = loop->header;
		loop->frame = find_loop_frame(survey, i);
		loop->has_side_entry = shape->has_side_entry && !loop->has_jump_table;
		loop->number = (uint32_t)found->count + 1;
		loop->outer_number = outer ? outer->loop.number : 0;
		vec_add(found, *loop);
	}
}

/* The blocks of a loop that is not hot belong to the nearest hot loop around it. */
static void add_spans(struct survey *survey, struct loop_layout *layout)
{
	for (size_t i = survey->forest.loops.count; i-- > 0;) {
		struct candidate *candidate = &survey->candidates[i];
		const struct candidate *outer = outer_candidate(survey, i);
		if (candidate->is_hot)
			*vec_at(&layout->outer, candidate->loop.number) = candidate->loop.outer_number;
		else if (outer)
			candidate->loop.number = outer->loop.number;
	}
	for (uint32_t node = 0; node < survey->blocks.list.count; node++) {
		const struct basic_block *block = &survey->blocks.list.items[node];
		const struct candidate *candidate = candidate_of(survey, node);
		if (candidate && candidate->loop.number)
			vec_add(&layout->spans,
				{ survey->whole.code, block->start, block->end, candidate->loop.number });
	}
}

static void survey_code(const struct summary *summary, const struct region *whole, double least_share, loop_vec *found,
			struct loop_layout *layout)
{
	struct survey survey = { summary, *whole, least_share };
	basic_blocks_find(summary->profile, profile_code(summary->profile, whole->code),
			  summary->sampled_addresses.items + whole->first_address, whole->address_count,
			  &survey.blocks);
	control_flow_make(&survey.blocks, &survey.graph);
	loop_forest_make(&survey.graph, &survey.forest);
	survey.candidates = xcalloc(survey.forest.loops.count, sizeof(*survey.candidates));
	survey.is_sampled = xcalloc(survey.blocks.list.count, sizeof(bool));
	if (add_samples(&survey)) {
		measure(&survey);
		collect(&survey, found);
		add_spans(&survey, layout);
	}
	map_clear(&survey.inlined_instructions);
	free(survey.candidates);
	free(survey.is_sampled);
	loop_forest_clear(&survey.forest);
	graph_clear(&survey.graph);
	basic_blocks_clear(&survey.blocks);
}

static int compare_coldest_first(const void *a, const void *b)
{
	const struct loop *x = a, *y = b;
	int order = totals_compare(&y->totals, &x->totals);
	if (order)
		return order;
	return x->code != y->code ? COMPARE(y->code, x->code) : COMPARE(y->header, x->header);
}

/* Copies the loops in the order of struct loops, and numbers them anew. */
static void put_in_order(loop_vec *found, struct loops *ret)
{
	if (!found->items)
		return;
	_cleanup_vec_ edge_vec nesting = { 0 };
	vec_sort(found, compare_coldest_first);
	for (uint32_t i = 0; i < found->count; i++)
		vec_add(&nesting, { found->items[i].outer_number, i });
	_cleanup_(graph_clear) struct graph inner_loops;
	graph_make((uint32_t)found->count + 1, &nesting, &inner_loops);

	_cleanup_vec_ u32_vec pending = { 0 };
	graph_foreach(outermost, &inner_loops, 0)
		vec_add(&pending, *outermost);
	while (pending.count > 0) {
		struct loop *loop = vec_add(&ret->list, found->items[pending.items[--pending.count]]);
		graph_foreach(inner, &inner_loops, loop->number) {
			found->items[*inner].outer_number = (uint32_t)ret->list.count;
			vec_add(&pending, *inner);
		}
		loop->number = (uint32_t)ret->list.count;
		map_put(&ret->places, loop->code, loop->latch, loop->number);
		map_put(&ret->places, loop->code, loop->header, loop->number);
	}
}

/* A window of cold code may lack a part of a loop, whose figures would then be wrong. */
static bool can_survey(const struct profile_code *code)
{
	return code->size > 0 && code->bytes.left > 0 && !code->whole;
}

static void survey_if_hot(const struct summary *summary, const struct region *whole, loop_vec *found,
			  struct loop_layout *layout)
{
	const struct profile_code *code = profile_code(summary->profile, whole->code);
	if (can_survey(code) && is_hot(summary, least_share_in(summary, code), &whole->totals))
		survey_code(summary, whole, least_share_in(summary, code), found, layout);
}

/* Leaves out the codes that are colder than `least`, if that is not NULL. */
static void find_loops(const struct summary *summary, struct own_code *own_code, const struct totals *least,
		       struct loops *ret)
{
	*ret = (struct loops){ 0 };
	_cleanup_vec_ loop_vec found = { 0 };
	struct loop_layout layout = { 0 };
	for (size_t i = 0; i < summary->sampled_addresses.count;) {
		struct region whole = regions_whole(summary, summary->sampled_addresses.items[i].code);
		const struct profile_code *code = profile_code(summary->profile, whole.code);
		if (profile_code_is_cold(code) && is_hot(summary, least_share_in(summary, code), &whole.totals))
			totals_add(&ret->cold, &whole.totals);
		else if (!profile_code_is_cold(code) && !can_survey(code))
			totals_add(&ret->unreadable, &whole.totals);
		else if (!least || totals_compare(&whole.totals, least) <= 0)
			survey_if_hot(summary, &whole, &found, &layout);
		i += whole.address_count;
	}
	if (summary->profile->has_stacks && found.count > 0) {
		_cleanup_free_ struct totals *totals = loop_totals_add_up(&layout, summary);
		for (size_t i = 0; i < found.count; i++)
			found.items[i].with_callees = totals[i + 1];
	}
	loop_layout_clear(&layout);
	put_in_order(&found, ret);
	vec_foreach(loop, &ret->list)
		loop->own_frame = own_code_innermost(own_code, loop->frame);
}

void loops_find(const struct summary *summary, struct own_code *own_code, struct loops *ret)
{
	find_loops(summary, own_code, NULL, ret);
}

void loops_find_listed(const struct summary *summary, struct own_code *own_code, const region_vec *regions,
		       struct loops *ret)
{
	_cleanup_vec_ loop_vec listed = { 0 };
	_cleanup_(loop_layout_clear) struct loop_layout layout = { 0 };
	_cleanup_free_ bool *is_surveyed = xcalloc(summary->profile->codes.count, sizeof(*is_surveyed));
	vec_foreach(region, regions) {
		if (!region->is_listed || is_surveyed[region->code])
			continue;
		is_surveyed[region->code] = true;
		struct region whole = regions_whole(summary, region->code);
		survey_if_hot(summary, &whole, &listed, &layout);
	}
	/* A loop's number depends only on the loops that are hotter, and no loop is hotter than its code. */
	vec_sort(&listed, compare_coldest_first);
	*ret = (struct loops){ 0 };
	if (listed.count > 0)
		find_loops(summary, own_code, &listed.items[0].totals, ret);
}

void loops_of_code(const struct summary *summary, uint32_t code, loop_vec *ret, struct loop_layout *ret_layout)
{
	struct region whole = regions_whole(summary, code);
	if (!profile_code(summary->profile, code)->whole)
		survey_code(summary, &whole, 0, ret, ret_layout);
}

void loops_clear(struct loops *loops)
{
	vec_free(&loops->list);
	map_clear(&loops->places);
}

const struct loop *loops_at(const struct loops *loops, uint32_t code, uint32_t offset)
{
	uint64_t number = map_get(&loops->places, code, offset);
	return number ? &loops->list.items[number - 1] : NULL;
}

struct vector_width loop_vector_width(const struct loop *loop)
{
	struct vector_width width = { "scalable" };
	if (!loop->has_scalable_vectors)
		snprintf(width.text, sizeof(width.text), "%u-bit", loop->vector_bits);
	return width;
}
