#include "daemon/resolver/profile/compress.h"

#include <zstd.h>

struct compressor {
	ProtobufCBuffer base;
	ZSTD_CCtx *context;
	byte_vec *out;
	/* A buffer for small writes: protobuf-c emits one number at a time, and a call to Zstandard for each would be
	 * slow. */
	size_t gathered_bytes;
	uint8_t gathered[16384];
};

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
}

static void append(ProtobufCBuffer *base, size_t size, const uint8_t *data)
{
	struct compressor *compressor = (struct compressor *)base;
	if (size > sizeof(compressor->gathered) - compressor->gathered_bytes) {
		feed(compressor, compressor->gathered, compressor->gathered_bytes, ZSTD_e_continue);
		feed(compressor, data, size, ZSTD_e_continue);
		compressor->gathered_bytes = 0;
	} else if (size > 0) {
		memcpy(compressor->gathered + compressor->gathered_bytes, data, size);
		compressor->gathered_bytes += size;
	}
}

void compress_message(const ProtobufCMessage *message, struct cursor more_fields, byte_vec *out)
{
	struct compressor compressor = { { append }, ZSTD_createCCtx(), .out = out };
	if (!compressor.context)
		_exit(EXIT_NO_MEMORY);
	ZSTD_CCtx_setParameter(compressor.context, ZSTD_c_compressionLevel, 1);
	ZSTD_CCtx_setParameter(compressor.context, ZSTD_c_checksumFlag, 1);
	ZSTD_CCtx_setPledgedSrcSize(compressor.context, protobuf_c_message_get_packed_size(message) + more_fields.left);
	protobuf_c_message_pack_to_buffer(message, &compressor.base);
	feed(&compressor, compressor.gathered, compressor.gathered_bytes, ZSTD_e_continue);
	feed(&compressor, more_fields.at, more_fields.left, ZSTD_e_end);
	ZSTD_freeCCtx(compressor.context);
}
