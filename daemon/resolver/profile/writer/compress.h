/* Packs a Profile message, piece by piece, into a single Zstandard frame. Protobuf parses concatenated messages as one:
 * it joins their repeated fields, and of the others takes the last. So a large message is never in memory whole.
 *
 * A finished frame can be reopened at a mark, to replace what followed it. What came before is not compressed again. */
#pragma once

#include <protobuf-c/protobuf-c.h>

#include "common/cursor.h"

struct compressor;

struct compressor *compressor_new(void);
void compressor_free(struct compressor *compressor);
DEFINE_CLEANUP(struct compressor *, compressor_free)

/* Adds the fields that are set in a Profile. */
void compressor_add(struct compressor *compressor, const ProtobufCMessage *profile);

/* Adds an element to a repeated field of the Profile. */
void compressor_add_element(struct compressor *compressor, const char *field, const ProtobufCMessage *element);

/* Appends such an element to `out` instead, for compressor_add_packed(). */
void compressor_pack_element(const char *field, const ProtobufCMessage *element, byte_vec *out);
void compressor_add_packed(struct compressor *compressor, const byte_vec *packed);

/* Adds a field of the Profile that is bytes, or a column of varints, unless it is empty. */
void compressor_add_bytes(struct compressor *compressor, const char *field, const byte_vec *bytes);

/* The same, and empties the column for its next slice. */
static inline void compressor_add_column(struct compressor *compressor, const char *field, byte_vec *column)
{
	compressor_add_bytes(compressor, field, column);
	column->count = 0;
}

void compressor_mark(struct compressor *compressor);

/* Ends the frame, and lends it until the next call. To add more then reopens the frame at the last mark. */
struct cursor compressor_finish(struct compressor *compressor);
