#include "daemon/resolver/runtimes/register_values.h"

/* A sweep carries values around one more level of loops, so real code settles in a few. Past this, nothing is known. */
#define MAX_SWEEPS 24
/* The most jump destinations for which registers are kept, at about 400 bytes each. Past this, nothing is known. */
#define MAX_JOINS 4096

/* What all the ways to one place agree on. */
struct join {
	struct register_values registers;
	bool is_reached;
};

struct flow_graph {
	const step_vec *steps;
	const struct symbols *symbols;
	uint32_t *join_at, *join_of_target; /* for each step, an index in `joins`, or 0 */
	struct join *joins;                 /* the first is for indirect jumps */
	bool has_changed;
};

uint32_t steps_find(const step_vec *steps, uint64_t offset)
{
	size_t index = vec_partition_point(steps, it->offset < offset);
	return index < steps->count && steps->items[index].offset == offset ? (uint32_t)index : NO_STEP;
}

struct register_value register_value_in_slot(const struct symbols *symbols, uint64_t address)
{
	const struct symbol *slot = symbols ? symbols_find(symbols, address) : NULL;
	bool is_slot = slot && slot->kind == SYMBOL_GOT_SLOT && slot->start == address;
	return (struct register_value){ .anchor = address, .is_known = is_slot, .is_imported = true };
}

/* These two return whether `into` has changed. */
static bool merge_value(struct register_value *into, const struct register_value *from)
{
	if (!into->is_known)
		return false;
	if (!from->is_known || into->anchor != from->anchor || into->is_imported != from->is_imported ||
	    into->is_page != from->is_page) {
		into->is_known = false;
		return true;
	}
	if (into->varies || (!from->varies && into->value == from->value))
		return false;
	into->varies = true;
	return true;
}

static bool merge(struct join *into, const struct join *from)
{
	if (!from->is_reached)
		return false;
	if (!into->is_reached) {
		*into = *from;
		return true;
	}
	bool has_changed = false;
	for (size_t i = 0; i < TRACKED_REGISTERS; i++)
		has_changed |= merge_value(&into->registers.of[i], &from->registers.of[i]);
	return has_changed;
}

static void execute(const struct symbols *symbols, const struct step *step, struct register_values *registers)
{
	struct register_value result = step->constant;
	if (step->source != NO_DWARF_NUMBER) {
		result = registers->of[step->source];
		result.value += step->constant.value;
		/* The thread pointer is the base of many variables, and the first offset chooses one. */
		if (result.anchor == THREAD_POINTER_VADDR)
			result.anchor = result.value;
		if (step->loads_slot)
			result = result.is_known && result.is_page ? register_value_in_slot(symbols, result.value)
								   : (struct register_value){ 0 };
		if (result.is_page && step->completes_page)
			result = (struct register_value){ .value = result.value,
							  .anchor = result.value,
							  .is_known = result.is_known && !result.varies };
	}
	if (step->is_32_bit) {
		result.value &= UINT32_MAX;
		result.is_known &= result.anchor <= UINT32_MAX;
	}
	for (uint64_t left = step->overwrites & (REGISTER_BIT(TRACKED_REGISTERS) - 1); left; left &= left - 1)
		registers->of[__builtin_ctzll(left)].is_known = false;
	if (step->destination != NO_DWARF_NUMBER)
		registers->of[step->destination] = result;
}

/* Passes over the code once, in the order of addresses. `visit` may be NULL. */
static void sweep(struct flow_graph *graph, step_visitor *visit, void *context)
{
	static const struct join unknown = { .is_reached = true };
	struct join now = unknown;
	for (size_t i = 0; i < graph->steps->count; i++) {
		const struct step *step = &graph->steps->items[i];
		bool is_filler = step->flow == FLOW_PADDING || step->flow == FLOW_TRAP;
		/* Code to which nothing is seen to lead, such as an exception's landing pad, has other ways in. */
		if (step->is_entry || (!now.is_reached && !graph->join_at[i] && !is_filler))
			now = unknown;
		if (now.is_reached)
			merge(&now, &graph->joins[0]);
		if (graph->join_at[i]) {
			struct join *join = &graph->joins[graph->join_at[i]];
			graph->has_changed |= merge(join, &now);
			graph->has_changed |= merge(join, &graph->joins[0]);
			now = *join;
		}
		if (visit)
			visit(context, i, now.is_reached ? &now.registers : &unknown.registers);
		execute(graph->symbols, step, &now.registers);
		if (graph->join_of_target[i])
			graph->has_changed |= merge(&graph->joins[graph->join_of_target[i]], &now);
		if (step->is_indirect)
			graph->has_changed |= merge(&graph->joins[0], &now);
		if (step->flow == FLOW_JUMP || step->flow == FLOW_RETURN || step->flow == FLOW_TRAP)
			now.is_reached = false;
	}
}

/* Gives each destination of a jump a join. Returns their number, or 0 if a jump leads into an instruction. */
static size_t number_joins(struct flow_graph *graph)
{
	uint32_t count = 1;
	for (size_t i = 0; i < graph->steps->count; i++) {
		if (graph->steps->items[i].target == NO_STEP)
			continue;
		uint32_t target = steps_find(graph->steps, graph->steps->items[i].target);
		if (target == NO_STEP)
			return 0;
		if (!graph->join_at[target])
			graph->join_at[target] = count++;
		graph->join_of_target[i] = graph->join_at[target];
	}
	return count;
}

/* A loop that only its own jumps lead to has been entered in some other way. Returns whether there was one. */
static bool open_unreached_joins(struct flow_graph *graph, size_t count)
{
	bool has_opened = false;
	for (size_t i = 1; i < count; i++) {
		has_opened |= !graph->joins[i].is_reached;
		graph->joins[i].is_reached = true;
	}
	return has_opened;
}

static bool track(const step_vec *steps, const struct symbols *symbols, step_visitor *visit, void *context)
{
	_cleanup_free_ uint32_t *indices = xcalloc(2 * steps->count + 1, sizeof(*indices));
	struct flow_graph graph = { steps, symbols, indices, indices + steps->count };
	size_t count = number_joins(&graph);
	if (count == 0 || count > MAX_JOINS)
		return false;
	_cleanup_free_ struct join *joins = xcalloc(count, sizeof(*joins));
	graph.joins = joins;
	for (unsigned i = 0; i < MAX_SWEEPS; i++) {
		graph.has_changed = false;
		sweep(&graph, NULL, NULL);
		if (!graph.has_changed && !open_unreached_joins(&graph, count)) {
			sweep(&graph, visit, context);
			return true;
		}
	}
	return false;
}

void register_values_visit(const step_vec *steps, const struct symbols *symbols, bool should_track, step_visitor *visit,
			   void *context)
{
	static const struct register_values unknown;
	if (should_track && track(steps, symbols, visit, context))
		return;
	for (size_t i = 0; i < steps->count; i++)
		visit(context, i, &unknown);
}
