/* Streams a protobuf message through Zstandard, so that its packed form is never in memory as a whole. */
#pragma once

#include <protobuf-c/protobuf-c.h>

#include "common/cursor.h"

/* Appends to `out` one Zstandard frame that holds `message` and then `more_fields`, which are further fields of the
 * same message, packed already. */
void compress_message(const ProtobufCMessage *message, struct cursor more_fields, byte_vec *out);
