#include "common/framing.h"

#include <endian.h>

void framing_append(byte_vec *out, const ProtobufCMessage *message)
{
	size_t size = protobuf_c_message_get_packed_size(message);
	uint32_t header = htole32((uint32_t)size);
	vec_append(out, &header, sizeof(header));
	vec_reserve(out, size);
	out->count += protobuf_c_message_pack(message, out->items + out->count);
}

uint32_t framing_length(const uint8_t header[FRAME_HEADER_BYTES])
{
	uint32_t length;
	memcpy(&length, header, sizeof(length));
	return le32toh(length);
}

void message_freep(void *message)
{
	protobuf_c_message_free_unpacked(*(ProtobufCMessage **)message, NULL);
}
