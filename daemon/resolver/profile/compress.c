#include "daemon/resolver/profile/compress.h"

#include <endian.h>
#include <zstd.h>

/* A frame's header (RFC 8878, 3.1.1.1) is its magic number, a descriptor, a window size, and then the size of the
 * content if the descriptor says so. */
#define DESCRIPTOR_OFFSET 4
#define CONTENT_SIZE_OFFSET 6
#define DESCRIPTOR_HAS_8_BYTE_SIZE 0xc0

struct compressor {
	ZSTD_CCtx *context;
	byte_vec *out;
	size_t frame_start;
	uint64_t content_bytes;
	byte_vec packed;
};

struct compressor *compressor_new(byte_vec *out)
{
	struct compressor compressor = { ZSTD_createCCtx(), out, out->count };
	if (!compressor.context)
		_exit(EXIT_NO_MEMORY);
	ZSTD_CCtx_setParameter(compressor.context, ZSTD_c_compressionLevel, 1);
	ZSTD_CCtx_setParameter(compressor.context, ZSTD_c_checksumFlag, 1);
	ZSTD_CCtx_setParameter(compressor.context, ZSTD_c_contentSizeFlag, 0);
	return xcopy(&compressor, sizeof(compressor));
}

static void feed(struct compressor *compressor, const void *data, size_t size, ZSTD_EndDirective directive)
{
	byte_vec *out = compressor->out;
	ZSTD_inBuffer input = { data, size, 0 };
	size_t unflushed;
	do {
		vec_reserve(out, ZSTD_CStreamOutSize());
		ZSTD_outBuffer output = { out->items, out->capacity, out->count };
		unflushed = ZSTD_compressStream2(compressor->context, &output, &input, directive);
		if (ZSTD_isError(unflushed))
			_exit(EXIT_NO_MEMORY);
		out->count = output.pos;
	} while (input.pos < size || (directive == ZSTD_e_end && unflushed > 0));
	compressor->content_bytes += size;
}

void compressor_add(struct compressor *compressor, const ProtobufCMessage *message)
{
	vec_reserve(&compressor->packed, protobuf_c_message_get_packed_size(message));
	size_t size = protobuf_c_message_pack(message, compressor->packed.items);
	feed(compressor, compressor->packed.items, size, ZSTD_e_continue);
}

/* Readers need the content's size in the header, and Zstandard writes it only if it is known at the start. The
 * checksum covers just the content, so the size can be inserted afterwards. */
static void insert_content_size(const struct compressor *compressor)
{
	byte_vec *out = compressor->out;
	uint64_t size = htole64(compressor->content_bytes);
	size_t at = compressor->frame_start + CONTENT_SIZE_OFFSET;
	vec_reserve(out, sizeof(size));
	memmove(out->items + at + sizeof(size), out->items + at, out->count - at);
	memcpy(out->items + at, &size, sizeof(size));
	out->count += sizeof(size);
	out->items[compressor->frame_start + DESCRIPTOR_OFFSET] |= DESCRIPTOR_HAS_8_BYTE_SIZE;
}

void compressor_finish(struct compressor *compressor)
{
	feed(compressor, NULL, 0, ZSTD_e_end);
	insert_content_size(compressor);
	ZSTD_freeCCtx(compressor->context);
	vec_free(&compressor->packed);
	free(compressor);
}
