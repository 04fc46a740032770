/* A long column as one JSON string, which takes far less memory and time than an array, here and in the page.
 * model/packed.js reads them. All zeroes is an empty column. */
#pragma once

#include <jansson.h>

#include "common/map.h"

struct packed_column {
	byte_vec digits;
};

void packed_add(struct packed_column *column, uint64_t number);
void packed_add_signed(struct packed_column *column, int64_t number);

/* Gives the column to a table, and leaves it empty. */
void packed_finish(struct packed_column *column, json_t *table, const char *name);

/* A column of texts, which holds each distinct text once. A text must have no line feed. */
struct packed_texts {
	struct packed_column numbers; /* for each row, the number of its text from 1; or 0 for the next new one */
	byte_vec distinct;            /* each ends in a line feed */
	u32_vec starts;               /* of each in `distinct` */
	struct map by_hash;           /* hash, length -> number */
};

/* NULL is taken as "". */
void packed_texts_add(struct packed_texts *column, const char *text);
void packed_texts_finish(struct packed_texts *column, json_t *table, const char *name);
