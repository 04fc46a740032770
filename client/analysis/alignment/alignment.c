#include "client/analysis/alignment/alignment.h"

#include "client/analysis/alignment/instruction_pairing.h"
#include "client/analysis/alignment/loop_pairing.h"

/* The instruction that a jump leads to, past any padding; or NULL. */
static const struct version_instruction *destination_of(const struct code_version *version,
							const struct version_instruction *jump)
{
	ssize_t index = jump->instruction->target ? listing_find(&version->listing, jump->instruction->target) : -1;
	if (index < 0 || version->instructions.items[index].block == NO_NODE)
		return NULL;
	const struct version_block *block = &version->blocks.items[version->instructions.items[index].block];
	return block->length > 0 ? &version->instructions.items[block->first] : NULL;
}

/* Whether two jumps lead to different blocks, each of which both versions have. */
static bool is_redirected(const struct code_version versions[2], const struct aligned_row *row)
{
	/* A JIT's side exits differ in the values that they save, and a note says better where one leads. */
	const struct instruction *jumps[2] = { row->sides[0]->instruction, row->sides[1]->instruction };
	if (jumps[0]->is_side_exit && jumps[1]->is_side_exit && streq(jumps[0]->operand, jumps[1]->operand))
		return false;

	const struct version_instruction *destinations[2];
	for (int side = 0; side < 2; side++) {
		destinations[side] = destination_of(&versions[side], row->sides[side]);
		if (!destinations[side] || destinations[side]->partner == NO_NODE)
			return false;
	}
	for (int side = 0; side < 2; side++) {
		const struct code_version *other = &versions[!side];
		if (other->instructions.items[destinations[side]->partner].block == destinations[!side]->block)
			return false;
	}
	return versions[0].blocks.items[destinations[0]->block].shape !=
	       versions[1].blocks.items[destinations[1]->block].shape;
}

static void add_row(struct alignment *alignment, const struct version_instruction *before,
		    const struct version_instruction *after, bool is_moved)
{
	struct aligned_row row = { ALIGNED_SAME, { before, after } };
	row.is_padding = aligned_row_latest(&row)->is_padding;
	if (!row.is_padding) {
		if (!before || !after)
			row.change = before ? ALIGNED_REMOVED : ALIGNED_ADDED;
		else if (!fingerprint_is_same(&before->print, &after->print) ||
			 is_redirected(alignment->versions, &row))
			row.change = ALIGNED_CHANGED;
		else
			row.is_renamed = before->print.registers != after->print.registers;
		row.is_moved = is_moved;
		/* What a window lacks may be in the rest of its code, and may be the true partner of what it has. */
		if (alignment_has_window(alignment) && (row.change != ALIGNED_SAME || row.is_renamed || row.is_moved))
			row = (struct aligned_row){ ALIGNED_UNKNOWN, { before, after } };
		alignment->counts[row.change]++;
	}
	vec_add(&alignment->rows, row);
}

/* Adds the earlier version's instructions from `first` on, as far as they have no partner. */
static void add_removed(struct alignment *alignment, size_t first)
{
	const struct code_version *before = &alignment->versions[0];
	for (size_t i = first; i < before->instructions.count && before->instructions.items[i].partner == NO_NODE; i++)
		add_row(alignment, &before->instructions.items[i], NULL, false);
}

static void make_rows(struct alignment *alignment)
{
	const struct code_version *versions = alignment->versions;
	_cleanup_vec_ u32_vec in_order = { 0 };
	instruction_pairing_in_order(versions, &in_order);
	add_removed(alignment, 0);
	for (size_t i = 0, next = 0; i < versions[1].instructions.count; i++) {
		const struct version_instruction *after = &versions[1].instructions.items[i];
		if (after->partner == NO_NODE) {
			add_row(alignment, NULL, after, false);
			continue;
		}
		bool is_in_order = next < in_order.count && in_order.items[next] == i;
		next += is_in_order;
		add_row(alignment, &versions[0].instructions.items[after->partner], after, !is_in_order);
		add_removed(alignment, after->partner + 1UL);
	}
}

static bool is_partial(const struct profile_code *code)
{
	return code->entry_distance > 0 || code->size == CODE_WINDOW_BYTES ||
	       code->layout == HOTASM__CODE__LAYOUT__FRAGMENT;
}

/* A run that was too short for a sample has no cost of samples, though the others have. */
static bool has_cost(const struct version_source *source)
{
	for (size_t i = 0; i < source->run_count; i++)
		if (source->runs[i].cost > 0)
			return true;
	return false;
}

struct alignment *alignment_new(const struct version_source sources[2])
{
	struct alignment *alignment = xcalloc(1, sizeof(*alignment));
	struct code_version *versions = alignment->versions;
	alignment->has_cost = has_cost(&sources[0]) && has_cost(&sources[1]);
	for (int side = 0; side < 2; side++) {
		code_version_make(&sources[side], &versions[side]);
		alignment->is_partial |= is_partial(versions[side].listing.code);
	}
	/* Compilers make several copies of a loop. The hot ones belong together, however like a cold one either is. */
	bool loops_differ = loop_pairing_choose(versions);
	alignment->is_cut = !instruction_pairing_find(versions, loops_differ);
	make_rows(alignment);
	/* What one part of a method lacks may be in the rest of it. */
	if (!alignment->is_partial || (versions[0].loop && versions[1].loop))
		loop_changes_find(versions, &alignment->loop_changes);
	return alignment;
}

void alignment_free(struct alignment *alignment)
{
	if (!alignment)
		return;
	for (int side = 0; side < 2; side++)
		code_version_clear(&alignment->versions[side]);
	vec_free(&alignment->rows);
	loop_changes_clear(&alignment->loop_changes);
	free(alignment);
}
