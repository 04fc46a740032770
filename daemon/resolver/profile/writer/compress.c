/* The library cannot continue a frame from a saved point, so this file writes the frame's header and checksum itself
 * (RFC 8878, 3.1.1), and has the library make the blocks between them: one stream of blocks for each time that the
 * frame is opened. */
#include "daemon/resolver/profile/writer/compress.h"

#include <endian.h>
#include <zstd.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "daemon/resolver/profile/varint.h"
#include "proto/profile.pb-c.h"

#define WINDOW_LOG 19
#define MIN_WINDOW_LOG 10
#define DESCRIPTOR_SIZE_AND_CHECKSUM 0xc4
#define HEADER_START_BYTES 6 /* magic number, descriptor and window; all of the header that the library writes here */
#define WIRE_TYPE_BYTES 2
/* A block has one Huffman code, and columns have little in common, so one of this size gets its own blocks. */
#define MIN_OWN_BLOCK_BYTES 4096

struct position {
	size_t frame_bytes;
	uint64_t content_bytes;
	XXH64_state_t checksum;
};

struct compressor {
	byte_vec frame;
	ZSTD_CCtx *context;        /* NULL while the frame is not open */
	size_t header_bytes_ahead; /* of the library's own header, which is left out */
	struct position now, mark; /* now.frame_bytes is not kept up */
	byte_vec packed;
};

struct compressor *compressor_new(void)
{
	struct compressor *compressor = xcalloc(1, sizeof(*compressor));
	vec_append(&compressor->frame, &(uint32_t){ htole32(ZSTD_MAGICNUMBER) }, sizeof(uint32_t));
	vec_add(&compressor->frame, DESCRIPTOR_SIZE_AND_CHECKSUM);
	vec_add(&compressor->frame, (WINDOW_LOG - MIN_WINDOW_LOG) << 3);
	vec_at(&compressor->frame, HEADER_START_BYTES + sizeof(uint64_t) - 1);
	compressor->mark.frame_bytes = compressor->frame.count;
	XXH64_reset(&compressor->mark.checksum, 0);
	return compressor;
}

void compressor_free(struct compressor *compressor)
{
	if (!compressor)
		return;
	ZSTD_freeCCtx(compressor->context);
	vec_free(&compressor->frame);
	vec_free(&compressor->packed);
	free(compressor);
}

static void count_content(struct compressor *compressor, const void *data, size_t size)
{
	XXH64_update(&compressor->now.checksum, data, size);
	compressor->now.content_bytes += size;
}

/* A new stream takes the three repeated offsets to be 1, 4 and 8 (RFC 8878, 3.1.1.5), and needs nothing else of the
 * blocks before it. These blocks restore that state, by copying from 8, 4 and 1 bytes back. Their content is a value
 * for Profile.strings, which the real one replaces. */
static void restore_repeated_offsets(struct compressor *compressor)
{
	enum {
		RAW = 0 << 1,
		COMPRESSED = 2 << 1,
		RAW_BYTES = 10,
		MATCH_BYTES = 11,
		CONTENT_BYTES = RAW_BYTES + 3 * MATCH_BYTES,
		ONE_SYMBOL_EACH =
			0x54, /* RLE_Mode for the lengths of literals, the offsets and the lengths of matches */
	};
	static const uint8_t content[CONTENT_BYTES] = { 1 << 3 | WIRE_TYPE_BYTES, CONTENT_BYTES - 2 };
	const uint8_t raw_header[] = { RAW_BYTES << 3 | RAW, 0, 0 };
	vec_append(&compressor->frame, raw_header, sizeof(raw_header));
	vec_append(&compressor->frame, content, RAW_BYTES);
	static const uint8_t offsets[] = { 8, 4, 1 };
	for (size_t i = 0; i < ARRAY_SIZE(offsets); i++) {
		/* No literals, one sequence, its three codes, and a bit stream. That is the offset's extra bits under
		 * a closing 1, which makes it the Offset_Value itself. */
		uint8_t value = offsets[i] + 3, code = (uint8_t)(31 - __builtin_clz(value));
		const uint8_t block[] = { 0, 1, ONE_SYMBOL_EACH, 0, code, MATCH_BYTES - 3, value };
		const uint8_t header[] = { sizeof(block) << 3 | COMPRESSED, 0, 0 };
		vec_append(&compressor->frame, header, sizeof(header));
		vec_append(&compressor->frame, block, sizeof(block));
	}
	count_content(compressor, content, sizeof(content));
}

static void open_frame(struct compressor *compressor)
{
	compressor->now = compressor->mark;
	compressor->frame.count = compressor->mark.frame_bytes;
	if (compressor->now.content_bytes > 0)
		restore_repeated_offsets(compressor);
	ZSTD_CCtx *context = compressor->context = ZSTD_createCCtx();
	if (!context)
		_exit(EXIT_NO_MEMORY);
	ZSTD_CCtx_setParameter(context, ZSTD_c_compressionLevel, 1);
	ZSTD_CCtx_setParameter(context, ZSTD_c_windowLog, WINDOW_LOG);
	ZSTD_CCtx_setParameter(context, ZSTD_c_contentSizeFlag, 0);
	/* Machine code repeats in short pieces, which the level's own settings miss. */
	ZSTD_CCtx_setParameter(context, ZSTD_c_minMatch, 5);
	ZSTD_CCtx_setParameter(context, ZSTD_c_hashLog, 16);
	compressor->header_bytes_ahead = HEADER_START_BYTES;
}

static void feed(struct compressor *compressor, const void *data, size_t size, ZSTD_EndDirective directive)
{
	if (!compressor->context)
		open_frame(compressor);
	byte_vec *frame = &compressor->frame;
	ZSTD_inBuffer input = { data, size, 0 };
	size_t unflushed;
	do {
		vec_reserve(frame, ZSTD_CStreamOutSize());
		ZSTD_outBuffer output = { frame->items, frame->capacity, frame->count };
		unflushed = ZSTD_compressStream2(compressor->context, &output, &input, directive);
		if (ZSTD_isError(unflushed))
			_exit(EXIT_NO_MEMORY);
		size_t start = frame->count, header_bytes = MIN(compressor->header_bytes_ahead, output.pos - start);
		frame->count = output.pos;
		if (header_bytes > 0)
			vec_remove(frame, start, header_bytes);
		compressor->header_bytes_ahead -= header_bytes;
	} while (input.pos < size || (directive != ZSTD_e_continue && unflushed > 0));
	count_content(compressor, data, size);
}

static void pack_message(const ProtobufCMessage *message, size_t size, byte_vec *out)
{
	vec_reserve(out, size + 1);
	out->count += protobuf_c_message_pack(message, out->items + out->count);
}

static void pack_prefix(const char *field, size_t size, byte_vec *out)
{
	uint64_t number = protobuf_c_message_descriptor_get_field_by_name(&hotasm__profile__descriptor, field)->id;
	varint_add(out, number << 3 | WIRE_TYPE_BYTES);
	varint_add(out, size);
}

void compressor_add_packed(struct compressor *compressor, const byte_vec *packed)
{
	if (packed->count > 0)
		feed(compressor, packed->items, packed->count, ZSTD_e_continue);
}

void compressor_add(struct compressor *compressor, const ProtobufCMessage *profile)
{
	compressor->packed.count = 0;
	pack_message(profile, protobuf_c_message_get_packed_size(profile), &compressor->packed);
	compressor_add_packed(compressor, &compressor->packed);
}

void compressor_pack_element(const char *field, const ProtobufCMessage *element, byte_vec *out)
{
	size_t size = protobuf_c_message_get_packed_size(element);
	pack_prefix(field, size, out);
	pack_message(element, size, out);
}

void compressor_add_element(struct compressor *compressor, const char *field, const ProtobufCMessage *element)
{
	compressor->packed.count = 0;
	compressor_pack_element(field, element, &compressor->packed);
	compressor_add_packed(compressor, &compressor->packed);
}

void compressor_add_bytes(struct compressor *compressor, const char *field, const byte_vec *bytes)
{
	if (bytes->count == 0)
		return;
	ZSTD_EndDirective directive = bytes->count >= MIN_OWN_BLOCK_BYTES ? ZSTD_e_flush : ZSTD_e_continue;
	compressor->packed.count = 0;
	pack_prefix(field, bytes->count, &compressor->packed);
	feed(compressor, compressor->packed.items, compressor->packed.count, directive);
	feed(compressor, bytes->items, bytes->count, directive);
}

void compressor_mark(struct compressor *compressor)
{
	feed(compressor, "", 0, ZSTD_e_flush);
	compressor->mark = compressor->now;
	compressor->mark.frame_bytes = compressor->frame.count;
}

struct cursor compressor_finish(struct compressor *compressor)
{
	feed(compressor, "", 0, ZSTD_e_end);
	ZSTD_freeCCtx(take_ptr(compressor->context));
	vec_free(&compressor->packed);
	byte_vec *frame = &compressor->frame;
	memcpy(frame->items + HEADER_START_BYTES, &(uint64_t){ htole64(compressor->now.content_bytes) },
	       sizeof(uint64_t));
	uint32_t checksum = htole32((uint32_t)XXH64_digest(&compressor->now.checksum));
	vec_append(frame, &checksum, sizeof(checksum));
	return cursor_of(frame->items, frame->count);
}
