/* A message on the control socket or in a file: its length as a little-endian u32, then its protobuf encoding. */
#pragma once

#include <protobuf-c/protobuf-c.h>

#include "common/base.h"

/* The versions of the socket's messages. Add one only for a change that older clients or daemons cannot ignore. A
 * request has the lowest that will do, so that an older daemon refuses only what it would get wrong. */
#define PROTOCOL_VERSION 1
#define PROTOCOL_VERSION_COUNTING 2    /* Start.counted_events, which the first release would drop */
#define PROTOCOL_VERSION_LONG_TRIALS 3 /* pauses, marks, --keep, FetchSince, --all and --cgroup */
#define LATEST_PROTOCOL_VERSION PROTOCOL_VERSION_LONG_TRIALS
#define DEFAULT_SOCKET_PATH "/run/hotasm/hotasmd.sock"

#define FRAME_HEADER_BYTES 4

void framing_append(byte_vec *out, const ProtobufCMessage *message);

/* The length that a frame's header states. */
uint32_t framing_length(const uint8_t header[FRAME_HEADER_BYTES]);

/* Frees what protobuf-c unpacked with its own allocator. For _cleanup_. */
void message_freep(void *message);
