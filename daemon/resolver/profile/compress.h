#pragma once

#include <protobuf-c/protobuf-c.h>

#include "common/cursor.h"

/* Appends one Zstandard frame: a message, which is never held uncompressed, and then more of its fields, packed. */
void compress_message(const ProtobufCMessage *message, struct cursor more_fields, byte_vec *out);
