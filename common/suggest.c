#include "common/suggest.h"

#include <ctype.h>

#define MAX_WORD 64

/* The Damerau-Levenshtein distance: how many insertions, deletions, replacements and swaps of neighbours turn a into b.
 */
static size_t edit_distance(const char *a, const char *b)
{
	size_t rows = strnlen(a, MAX_WORD), columns = strnlen(b, MAX_WORD);
	uint8_t table[MAX_WORD + 1][MAX_WORD + 1] = { 0 };
	for (size_t i = 0; i <= rows; i++) {
		for (size_t j = 0; j <= columns; j++) {
			int best = (int)(i + j);
			if (i > 0 && j > 0) {
				int change = tolower((unsigned char)a[i - 1]) != tolower((unsigned char)b[j - 1]);
				best = MIN(table[i - 1][j - 1] + change, 1 + MIN(table[i - 1][j], table[i][j - 1]));
			}
			if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
				best = MIN(best, table[i - 2][j - 2] + 1);
			table[i][j] = (uint8_t)best;
		}
	}
	return table[rows][columns];
}

void suggestion_consider(struct suggestion *suggestion, const char *word)
{
	size_t length = strlen(suggestion->typed), distance = edit_distance(suggestion->typed, word);
	if (length >= 3 && strcasestr(word, suggestion->typed))
		distance = MIN(distance, 2);
	if (distance > MAX(length / 3, 2) || (suggestion->count > 0 && distance > suggestion->distance))
		return;
	if (distance < suggestion->distance)
		suggestion->count = 0;
	suggestion->distance = distance;
	if (suggestion->count < ARRAY_SIZE(suggestion->best))
		copy_text(suggestion->best[suggestion->count++], sizeof(suggestion->best[0]), word);
}

char *suggestion_text(const struct suggestion *suggestion)
{
	const char(*best)[128] = suggestion->best;
	switch (suggestion->count) {
	case 0:
		return xstrdup("");
	case 1:
		return xasprintf("Did you mean \"%s\"? ", best[0]);
	case 2:
		return xasprintf("Did you mean \"%s\" or \"%s\"? ", best[0], best[1]);
	default:
		return xasprintf("Did you mean \"%s\", \"%s\" or \"%s\"? ", best[0], best[1], best[2]);
	}
}
