/* Writes a constant's bytes as a programmer would: 0.5, {1, 2, 3, 4}, {0x7fffffff x 8} or "text". It knows nothing of
 * where the bytes came from, so it serves every runtime. The caller frees the results. */
#pragma once

#include "common/cursor.h"
#include "isa/operands.h"

/* The most of a string that is shown: enough to recognise it, and little enough to fit beside an instruction. */
#define MAX_SHOWN_STRING_BYTES 40

/* ELEMENT_OTHER is written in hex. Lanes of 0 bytes are of unknown width. */
struct lanes {
	enum element_type type;
	uint16_t bytes;
};

/* A number, or a vector with its lowest lane first. `bytes` must not be empty. */
char *constant_text_of_number(struct cursor bytes, struct lanes lanes);

/* A quoted string, followed by "..." if it was cut; or NULL if the bytes are not text. */
char *constant_text_of_string(struct cursor bytes);
