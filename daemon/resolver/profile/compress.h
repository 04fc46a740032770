/* Packs protobuf messages, one after another, into a single Zstandard frame. Protobuf parses concatenated messages as
 * one and joins their repeated fields, so a large message can be written in slices and never be in memory whole. */
#pragma once

#include <protobuf-c/protobuf-c.h>

#include "common/base.h"

struct compressor;

/* The frame is appended to `out`, which nothing else may change until compressor_finish(). */
struct compressor *compressor_new(byte_vec *out);
void compressor_add(struct compressor *compressor, const ProtobufCMessage *message);

/* Ends the frame, and frees the compressor. */
void compressor_finish(struct compressor *compressor);
