#include "client/analysis/code/arrows.h"

enum cell {
	EMPTY,
	THROUGH,
	LEAVES_DOWN,
	ARRIVES_FROM_ABOVE,
	LEAVES_UP,
	ARRIVES_FROM_BELOW
};

struct arrow {
	size_t source, top, bottom;
	bool is_inside, is_downward;
};

static int compare_arrows(const void *a, const void *b)
{
	const struct arrow *x = a, *y = b;
	size_t x_span = x->bottom - x->top, y_span = y->bottom - y->top;
	return x_span != y_span ? COMPARE(x_span, y_span) : COMPARE(x->source, y->source);
}

static void draw(struct arrows *arrows, const struct arrow *arrow, size_t max_lanes)
{
	for (size_t lane = 0; lane < MIN(max_lanes, MAX_ARROW_LANES); lane++) {
		size_t row = arrow->top;
		while (row <= arrow->bottom && arrows->cells[row][lane] == EMPTY)
			row++;
		if (row <= arrow->bottom)
			continue;

		for (row = arrow->top; row <= arrow->bottom; row++)
			arrows->cells[row][lane] = THROUGH;
		if (arrow->is_inside)
			arrows->cells[arrow->is_downward ? arrow->bottom : arrow->top][lane] =
				arrow->is_downward ? ARRIVES_FROM_ABOVE : ARRIVES_FROM_BELOW;
		arrows->cells[arrow->source][lane] = arrow->is_downward ? LEAVES_DOWN : LEAVES_UP;
		arrows->reaches_target[arrow->source] = arrow->is_inside;
		arrows->lane_count = MAX(arrows->lane_count, lane + 1);
		return;
	}
}

void arrows_make_within(const struct listing *listing, unsigned jumps, size_t max_lanes, struct arrows *ret)
{
	size_t count = listing->instructions.count;
	_cleanup_vec_ VEC(struct arrow) wanted = { 0 };
	for (size_t i = 0; i < count; i++) {
		const struct instruction *jump = &listing->instructions.items[i];
		ssize_t found = listing_find(listing, jump->target);
		struct arrow arrow = { .source = i,
				       .is_inside = found >= 0,
				       .is_downward = jump->target > jump->address };
		size_t other_end = arrow.is_inside ? (size_t)found : arrow.is_downward ? count - 1 : 0;
		arrow.top = MIN(i, other_end);
		arrow.bottom = MAX(i, other_end);
		if (jump->target && jump->target != jump->address &&
		    jumps & (arrow.is_inside ? JUMPS_INSIDE : JUMPS_LEAVING))
			vec_add(&wanted, arrow);
	}

	/* The shortest arrows are drawn first and get the innermost lanes, so that nested loops look nested. */
	*ret = (struct arrows){ 0, xcalloc(count, sizeof(*ret->cells)), xcalloc(count, sizeof(bool)) };
	vec_sort(&wanted, compare_arrows);
	vec_foreach(arrow, &wanted)
		draw(ret, arrow, max_lanes);
}

void arrows_make(const struct listing *listing, unsigned jumps, struct arrows *ret)
{
	arrows_make_within(listing, jumps, MAX_ARROW_LANES, ret);
}

void arrows_clear(struct arrows *arrows)
{
	free(arrows->cells);
	free(arrows->reaches_target);
}

void arrows_print(const struct arrows *arrows, size_t index, bool is_above, FILE *out)
{
	static const char *const glyphs[] = { " ", "│", "╭", "↘", "╰", "↗" };
	for (size_t lane = arrows->lane_count; lane-- > 0;) {
		enum cell cell = arrows->cells[index][lane];
		if (is_above)
			cell = cell == THROUGH || cell == ARRIVES_FROM_ABOVE || cell == LEAVES_UP ? THROUGH : EMPTY;
		fputs(glyphs[cell], out);
	}
}
