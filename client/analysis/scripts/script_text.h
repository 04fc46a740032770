/* What the text of a JavaScript file tells: where its source map is, and whether it can be the text that ran. */
#pragma once

#include "common/cursor.h"

/* The URL in the sourceMappingURL comment that ends a script, or NULL. The caller frees it. */
char *script_text_map_url(struct cursor text);

/* Appends the contents of a data: URL. Returns -EBADMSG if it is malformed. */
int script_data_url_decode(const char *url, byte_vec *ret);

/* Goes through a text once, and counts as V8 does: from 1, in UTF-16 units, with JavaScript's five line ends. */
struct script_reader {
	struct cursor rest;
	uint32_t line, column; /* of the start of `rest` */
	uint8_t previous;      /* the first byte of the character before that; a space at the start of a line */
};

struct script_reader script_reader_of(struct cursor text);

/* Whether a token can start or end at a position, as it does wherever V8 places code. After an edit, most positions
 * lie within a word, in indentation or past the end of their line. Positions must not decrease from call to call. */
bool script_reader_has_boundary(struct script_reader *reader, uint32_t line, uint32_t column);
