#include "client/analysis/alignment/instruction_pairing.h"

/* The most pairs of instructions that one alignment compares. Each takes a byte and a few nanoseconds. */
#define MAX_COMPARISONS (32 * 1000 * 1000)
/* Shorter blocks are too often alike by chance. */
#define MIN_ANCHOR_INSTRUCTIONS 3
#define SEVERAL UINT64_MAX

struct pairing {
	struct code_version *versions;
	bool is_loop_apart, is_loops_turn;
	size_t band; /* how many partners are tried for an instruction */
	bool is_complete;
};

static bool is_wanted(const struct pairing *pairing, const struct version_instruction *item)
{
	return !item->is_padding && item->partner == NO_NODE &&
	       (!pairing->is_loop_apart || item->is_in_loop == pairing->is_loops_turn);
}

static void pair(struct code_version versions[2], uint32_t before, uint32_t after)
{
	versions[0].instructions.items[before].partner = after;
	versions[1].instructions.items[after].partner = before;
}

static void pair_blocks(struct code_version versions[2], const struct version_block *before,
			const struct version_block *after)
{
	for (uint32_t i = before->first, j = after->first; i < before->end && j < after->end;) {
		if (versions[0].instructions.items[i].is_padding)
			i++;
		else if (versions[1].instructions.items[j].is_padding)
			j++;
		else
			pair(versions, i++, j++);
	}
}

static void pair_unique_blocks(struct pairing *pairing)
{
	_cleanup_(map_clear) struct map places = { 0 }; /* from a shape and a side, to the block's index + 1 */
	for (uint64_t side = 0; side < 2; side++) {
		const struct code_version *version = &pairing->versions[side];
		for (size_t i = 0; i < version->blocks.count; i++) {
			const struct version_block *block = &version->blocks.items[i];
			const struct version_instruction *first = &version->instructions.items[block->first];
			if (block->length >= MIN_ANCHOR_INSTRUCTIONS &&
			    (!pairing->is_loop_apart || first->is_in_loop == pairing->is_loops_turn))
				map_put(&places, block->shape, side,
					map_get(&places, block->shape, side) ? SEVERAL : i + 1);
		}
	}
	vec_foreach(block, &pairing->versions[1].blocks) {
		uint64_t before = map_get(&places, block->shape, 0), after = map_get(&places, block->shape, 1);
		if (before && before != SEVERAL && after == (uint64_t)(block - pairing->versions[1].blocks.items) + 1)
			pair_blocks(pairing->versions, &pairing->versions[0].blocks.items[before - 1], block);
	}
}

/* A longest increasing subsequence, by patience sorting. */
void instruction_pairing_in_order(const struct code_version versions[2], u32_vec *ret)
{
	const struct version_instruction *items = versions[1].instructions.items;
	_cleanup_free_ uint32_t *previous = graph_node_array(versions[1].instructions.count);
	for (uint32_t i = 0; i < versions[1].instructions.count; i++) {
		if (items[i].partner == NO_NODE)
			continue;
		size_t pile = vec_partition_point(ret, items[*it].partner < items[i].partner);
		previous[i] = pile > 0 ? ret->items[pile - 1] : NO_NODE;
		*vec_at(ret, pile) = i;
	}
	for (size_t pile = ret->count; pile-- > 1;)
		ret->items[pile - 1] = previous[ret->items[pile]];
}

/* What the search reads of an instruction, packed for the sake of the cache. */
struct token {
	uint32_t index;
	uint32_t shape, details, operation, mnemonic, operands;
	bool starts_block;
};

typedef VEC(struct token) token_vec;

static void collect(const struct pairing *pairing, int side, uint32_t first, uint32_t end, token_vec *ret)
{
	for (uint32_t i = first; i < end; i++) {
		const struct version_instruction *item = &pairing->versions[side].instructions.items[i];
		const struct fingerprint *print = &item->print;
		if (is_wanted(pairing, item))
			vec_add(ret, { i, (uint32_t)print->shape,
				       (uint32_t)(print->registers + print->data_name + print->data_value),
				       (uint32_t)print->operation, (uint32_t)print->mnemonic, (uint32_t)print->operands,
				       item->starts_block });
	}
}

/* What pairing two instructions is worth. With 0 they are not paired. It has no branches, which could not be
 * predicted. */
static inline uint32_t likeness(const struct token *a, const struct token *b)
{
	uint32_t is_same = a->shape == b->shape;
	uint32_t score = 4U * (a->mnemonic == b->mnemonic) + 4U * (a->operation == b->operation) +
			 3U * (a->operands == b->operands) + 3 * is_same + 2 * (is_same & (a->details == b->details));
	return score + ((score > 0) & (a->starts_block == b->starts_block));
}

enum step {
	STEP_SKIP_ROW,
	STEP_SKIP_COLUMN,
	STEP_PAIR,
};

/* A table with a row for each token of the longer stretch, of which each keeps `width` columns. */
struct table {
	const struct token *rows, *columns;
	size_t row_count, column_count, width;
	uint8_t *steps;
};

/* It grows by at most one from a row to the next. */
static size_t first_column(const struct table *table, size_t row)
{
	assert(table->row_count > 0);
	size_t diagonal = row * table->column_count / table->row_count;
	size_t first = diagonal - MIN(diagonal, table->width / 2);
	return MIN(first, table->column_count - table->width);
}

static void fill(const struct table *table)
{
	/* The best score of the rows so far with the first N columns, in place for each row in turn. */
	_cleanup_free_ uint32_t *scores = xcalloc(table->column_count + 1, sizeof(*scores));
	for (size_t row = 0; row < table->row_count; row++) {
		size_t first = first_column(table, row);
		const struct token token = table->rows[row], *columns = table->columns + first;
		uint8_t *steps = table->steps + row * table->width;
		uint32_t *score = scores + first + 1, diagonal = scores[first], left = diagonal;
		for (size_t i = 0, width = table->width; i < width; i++) {
			uint32_t above = score[i], paired = diagonal + likeness(&token, &columns[i]);
			uint32_t skipped = MAX(above, left);
			steps[i] = (uint8_t)((paired > skipped) * STEP_PAIR | (left > above) * STEP_SKIP_COLUMN);
			score[i] = left = MAX(paired, skipped);
			diagonal = above;
		}
		if (first + table->width < table->column_count)
			score[table->width] = left;
	}
}

static void search(struct pairing *pairing, const struct token *tokens[2], const size_t counts[2])
{
	int longer = counts[1] > counts[0];
	struct table table = { tokens[longer], tokens[!longer], counts[longer], counts[!longer] };
	table.width = MIN(table.column_count, pairing->band);
	pairing->is_complete &= table.width == table.column_count;
	_cleanup_free_ uint8_t *steps = table.steps = xcalloc(table.row_count, table.width);
	fill(&table);
	for (size_t rows = table.row_count, columns = table.column_count; rows > 0 && columns > 0;) {
		size_t first = first_column(&table, rows - 1);
		unsigned step = STEP_SKIP_ROW;
		if (columns > first + table.width)
			step = STEP_SKIP_COLUMN;
		else if (columns > first)
			step = steps[(rows - 1) * table.width + columns - 1 - first];

		if (step & STEP_PAIR) {
			uint32_t indexes[2];
			indexes[longer] = table.rows[--rows].index;
			indexes[!longer] = table.columns[--columns].index;
			pair(pairing->versions, indexes[0], indexes[1]);
		} else if (step == STEP_SKIP_COLUMN) {
			columns--;
		} else {
			rows--;
		}
	}
}

static bool are_equal(const struct token *a, const struct token *b)
{
	return a->shape == b->shape && a->details == b->details && a->starts_block == b->starts_block;
}

static void pair_stretch(struct pairing *pairing, const uint32_t firsts[2], const uint32_t ends[2])
{
	_cleanup_vec_ token_vec before = { 0 }, after = { 0 };
	collect(pairing, 0, firsts[0], ends[0], &before);
	collect(pairing, 1, firsts[1], ends[1], &after);

	/* What begins and ends both alike needs no search. */
	const struct token *tokens[2] = { before.items, after.items };
	size_t counts[2] = { before.count, after.count };
	for (; counts[0] && counts[1] && are_equal(tokens[0], tokens[1]); counts[0]--, counts[1]--)
		pair(pairing->versions, tokens[0]++->index, tokens[1]++->index);
	while (counts[0] && counts[1] && are_equal(&tokens[0][counts[0] - 1], &tokens[1][counts[1] - 1]))
		pair(pairing->versions, tokens[0][--counts[0]].index, tokens[1][--counts[1]].index);
	if (counts[0] && counts[1])
		search(pairing, tokens, counts);
}

static void pair_wanted(struct pairing *pairing)
{
	const struct code_version *versions = pairing->versions;
	pair_unique_blocks(pairing);
	_cleanup_vec_ u32_vec anchors = { 0 };
	instruction_pairing_in_order(versions, &anchors);
	uint32_t firsts[2] = { 0, 0 };
	vec_foreach(anchor, &anchors) {
		uint32_t ends[2] = { versions[1].instructions.items[*anchor].partner, *anchor };
		pair_stretch(pairing, firsts, ends);
		firsts[0] = ends[0] + 1;
		firsts[1] = ends[1] + 1;
	}
	uint32_t ends[2] = { (uint32_t)versions[0].instructions.count, (uint32_t)versions[1].instructions.count };
	pair_stretch(pairing, firsts, ends);
}

/* Padding that follows two partners goes together. */
static void pair_padding(struct code_version versions[2])
{
	for (uint32_t after = 0; after < versions[1].instructions.count; after++) {
		const struct version_instruction *item = &versions[1].instructions.items[after];
		if (!item->is_padding || (after > 0 && item[-1].partner == NO_NODE))
			continue;
		uint32_t before = after > 0 ? item[-1].partner + 1 : 0;
		if (before < versions[0].instructions.count && versions[0].instructions.items[before].is_padding)
			pair(versions, before, after);
	}
}

bool instruction_pairing_find(struct code_version versions[2], bool is_loop_apart)
{
	/* An instruction is a row of at most one table. */
	size_t count = versions[0].instructions.count + versions[1].instructions.count;
	struct pairing pairing = { versions, is_loop_apart, .band = MAX_COMPARISONS / (count + 1) + 1,
				   .is_complete = true };
	if (is_loop_apart) {
		pairing.is_loops_turn = true;
		pair_wanted(&pairing);
		pairing.is_loops_turn = false;
	}
	pair_wanted(&pairing);
	pair_padding(versions);
	return pairing.is_complete;
}
