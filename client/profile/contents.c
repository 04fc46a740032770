#include "client/profile/contents.h"

#include <zstd.h>

#include "common/bounds.h"

/* Stops a decompression bomb. Real profiles stay far below it. */
#define MAX_COMPRESSION_RATIO 1000
/* A cap on the memory that decoding may take for each byte of the message. Real profiles stay far below it. */
#define MAX_UNPACKED_PER_BYTE 24
#define READ_AHEAD_BYTES (64 * KIB)
#define MAX_VARINT_BYTES 10

/* Numbers of fields in proto/profile.proto. */
#define PROFILE_CODES 8
#define CODE_DATA 6
static const uint32_t count_fields[COUNT_COLUMNS] = {
	[COUNT_BUCKETS] = 21, [COUNT_THREADS] = 22, [COUNT_EVENTS] = 23,      [COUNT_STACKS] = 24, [COUNT_SAMPLES] = 25,
	[COUNT_WEIGHTS] = 26, [COUNT_STATES] = 28,  [COUNT_JAVA_STATES] = 33, [COUNT_EPOCHS] = 36,
};

/* One field of a packed message. */
struct field {
	uint64_t number;
	ProtobufCWireType type;
	struct cursor value, all; /* without and with the tag and length */
};

struct stream {
	ZSTD_DCtx *context;
	ZSTD_inBuffer input;
	byte_vec buffer;
	struct cursor ready; /* the end of the buffer, which is not parsed yet */
	size_t room;         /* how many more bytes the frame's header has promised */
	bool has_ended, is_damaged;
};

static inline int read_varint(struct cursor *input, uint64_t *ret)
{
	uint8_t byte;
	if (cursor_read(input, &byte) < 0)
		return -EBADMSG;
	uint64_t value = byte & 0x7f;
	for (unsigned shift = 7; byte >= 0x80; shift += 7) {
		if (shift >= 64 || cursor_read(input, &byte) < 0)
			return -EBADMSG;
		value |= (uint64_t)(byte & 0x7f) << shift;
	}
	*ret = value;
	return 0;
}

static int read_value_size(struct cursor *input, ProtobufCWireType type, uint64_t *ret)
{
	if (type == PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED)
		return read_varint(input, ret);
	if (type == PROTOBUF_C_WIRE_TYPE_32BIT || type == PROTOBUF_C_WIRE_TYPE_64BIT) {
		*ret = type == PROTOBUF_C_WIRE_TYPE_32BIT ? sizeof(uint32_t) : sizeof(uint64_t);
		return 0;
	}
	struct cursor after = *input;
	uint64_t value;
	if (type != PROTOBUF_C_WIRE_TYPE_VARINT || read_varint(&after, &value) < 0)
		return -EBADMSG;
	*ret = input->left - after.left;
	return 0;
}

/* Consumes nothing unless the whole of a field comes next. */
static bool read_field(struct cursor *input, struct field *ret)
{
	struct cursor rest = *input;
	uint64_t tag, size;
	if (read_varint(&rest, &tag) < 0)
		return false;
	*ret = (struct field){ tag >> 3, (ProtobufCWireType)(tag & 7) };
	if (read_value_size(&rest, ret->type, &size) < 0 || cursor_take(&rest, size, &ret->value) < 0)
		return false;
	return cursor_take(input, input->left - rest.left, &ret->all) == 0;
}

static void stream_clear(struct stream *stream)
{
	ZSTD_freeDCtx(stream->context);
	vec_free(&stream->buffer);
}

/* Adds more to what is ready. A long field stays where it is until all of it has come. */
static void stream_refill(struct stream *stream)
{
	byte_vec *buffer = &stream->buffer;
	if (buffer->count > stream->ready.left)
		vec_remove(buffer, 0, buffer->count - stream->ready.left);
	vec_reserve(buffer, READ_AHEAD_BYTES);
	ZSTD_outBuffer output = { buffer->items + buffer->count, READ_AHEAD_BYTES };
	size_t before = stream->input.pos, unfinished = ZSTD_decompressStream(stream->context, &output, &stream->input);
	bool is_stuck = output.pos == 0 && stream->input.pos == before;
	if (ZSTD_isError(unfinished) || is_stuck || output.pos > stream->room) {
		stream->has_ended = stream->is_damaged = true;
	} else {
		buffer->count += output.pos;
		stream->room -= output.pos;
		stream->has_ended = unfinished == 0 && stream->input.pos == stream->input.size;
	}
	stream->ready = cursor_of(buffer->items, buffer->count);
}

/* Like read_varint(), but a number of up to two bytes takes no branch on its length, which in many columns is hard to
 * predict. */
static inline int read_number(struct cursor *input, uint64_t *ret)
{
	uint8_t bytes[2];
	if (cursor_peek(*input, 0, &bytes) < 0 || (bytes[0] & bytes[1]) >= 0x80)
		return read_varint(input, ret);
	unsigned has_second = bytes[0] >> 7;
	*ret = (bytes[0] & 0x7fU) | (bytes[1] * has_second) << 7;
	return cursor_skip(input, 1 + has_second);
}

/* Adds numbers that are all the same, as the events and the weights mostly are, without decoding each. */
static bool add_equal_numbers(struct column *column, struct cursor numbers, struct arena *arena)
{
	struct cursor rest = numbers;
	uint64_t value;
	if (read_varint(&rest, &value) < 0)
		return false;
	size_t size = numbers.left - rest.left;
	if (numbers.left % size != 0 || memcmp(numbers.at, rest.at, rest.left) != 0)
		return false;
	column_repeat(column, value, numbers.left / size, arena);
	return true;
}

/* Takes a field of one number as well as a packed one, as any protobuf decoder must. */
static bool add_numbers(struct column *column, const struct field *field, struct arena *arena)
{
	if (field->type != PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED && field->type != PROTOBUF_C_WIRE_TYPE_VARINT)
		return false;
	if (add_equal_numbers(column, field->value, arena))
		return true;
	for (struct cursor input = field->value; input.left > 0;) {
		uint64_t values[COLUMN_BLOCK_ROWS];
		size_t count = 0;
		for (; count < ARRAY_SIZE(values) && input.left > 0; count++)
			if (read_number(&input, &values[count]) < 0)
				return false;
		column_append(column, values, count, arena);
	}
	return true;
}

static bool add_code(struct contents *contents, const struct field *field, struct arena *arena)
{
	if (field->type != PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED ||
	    contents->codes.count >= contents->allowance / sizeof(Hotasm__Code))
		return false;
	size_t size = field->value.left;
	vec_add(&contents->codes, cursor_of(memcpy(arena_allocate(arena, size), field->value.at, size), size));
	return true;
}

static bool add_field(struct contents *contents, const struct field *field, struct arena *arena, byte_vec *others)
{
	if (field->number == PROFILE_CODES)
		return add_code(contents, field, arena);
	for (size_t i = 0; i < COUNT_COLUMNS; i++)
		if (field->number == count_fields[i])
			return add_numbers(&contents->counts[i], field, arena);
	vec_append(others, field->all.at, field->all.left);
	return true;
}

const char *contents_read(struct cursor compressed, struct arena *arena, struct contents *ret)
{
	unsigned long long size = compressed.left ? ZSTD_getFrameContentSize(compressed.at, compressed.left) : 0;
	if (size > MAX_PROFILE_BYTES || size > compressed.left * MAX_COMPRESSION_RATIO + 16 * MIB)
		return "it would unpack to more than the limit";
	_cleanup_(stream_clear) struct stream stream = {
		ZSTD_createDCtx(), { compressed.at, compressed.left }, .room = size, .has_ended = compressed.left == 0
	};
	if (!stream.context)
		_exit(EXIT_NO_MEMORY);
	ret->allowance = size * MAX_UNPACKED_PER_BYTE + MIB;

	/* After a field that does not decode, the rest is still decompressed, so that the checksum can name the cause.
	 */
	_cleanup_vec_ byte_vec others = { 0 };
	bool decodes = true;
	while (!stream.has_ended) {
		stream_refill(&stream);
		for (struct field field; decodes && read_field(&stream.ready, &field);)
			decodes = add_field(ret, &field, arena, &others);
		if (!decodes)
			stream.ready.left = 0;
	}
	if (stream.is_damaged || stream.room > 0)
		return "its checksum is wrong";
	if (!decodes || stream.ready.left > 0)
		return "it does not decode";
	ZSTD_freeDCtx(take_ptr(stream.context));
	for (size_t i = 0; i < COUNT_COLUMNS; i++)
		column_finish(&ret->counts[i], arena);
	ret->message = hotasm__profile__unpack(arena_allocator(arena, ret->allowance), others.count, others.items);
	ret->allowance = arena_allowance(arena);
	return ret->message ? NULL : "it does not decode";
}

void contents_clear(struct contents *contents)
{
	vec_free(&contents->codes);
	for (size_t i = 0; i < COUNT_COLUMNS; i++)
		column_clear(&contents->counts[i]);
}

/* The check of the counts is one of their bounds, so each column's least and greatest value can stand for all of it. */
const char *contents_check(const struct contents *contents, size_t event_count, struct code_stream codes)
{
	const struct column *columns = contents->counts;
	size_t rows[COUNT_COLUMNS];
	uint32_t bounds[COUNT_COLUMNS][2];
	for (size_t i = 0; i < COUNT_COLUMNS; i++) {
		if (columns[i].count != 0 && columns[i].count != columns[COUNT_BUCKETS].count)
			return "counts";
		rows[i] = columns[i].count > 0 ? 2 : 0;
		bounds[i][0] = (uint32_t)MIN(columns[i].least, UINT32_MAX);
		bounds[i][1] = (uint32_t)MIN(columns[i].greatest, UINT32_MAX);
	}
	Hotasm__Profile data = *contents->message;
	uint64_t any_amounts[2] = { 0 };
#define stand_in(name, column, values) (data.n_##name = rows[column], data.name = (values))
	stand_in(count_buckets, COUNT_BUCKETS, bounds[COUNT_BUCKETS]);
	stand_in(count_threads, COUNT_THREADS, bounds[COUNT_THREADS]);
	stand_in(count_events, COUNT_EVENTS, bounds[COUNT_EVENTS]);
	stand_in(count_stacks, COUNT_STACKS, bounds[COUNT_STACKS]);
	stand_in(count_samples, COUNT_SAMPLES, any_amounts);
	stand_in(count_weights, COUNT_WEIGHTS, any_amounts);
	stand_in(count_states, COUNT_STATES, bounds[COUNT_STATES]);
	stand_in(count_java_states, COUNT_JAVA_STATES, bounds[COUNT_JAVA_STATES]);
	stand_in(count_epochs, COUNT_EPOCHS, bounds[COUNT_EPOCHS]);
#undef stand_in
	return profile_check_with_codes(&data, event_count, codes);
}

struct cursor contents_code_data(struct cursor code)
{
	struct cursor data = { 0 };
	for (struct field field; read_field(&code, &field);)
		if (field.number == CODE_DATA)
			data = field.value;
	return data;
}

static void write_varint(byte_vec *out, uint64_t value)
{
	vec_reserve(out, MAX_VARINT_BYTES);
	for (; value >= 0x80; value >>= 7)
		out->items[out->count++] = (uint8_t)(value | 0x80);
	out->items[out->count++] = (uint8_t)value;
}

static void write_field(byte_vec *out, uint32_t number, struct cursor value)
{
	write_varint(out, number << 3 | PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED);
	write_varint(out, value.left);
	vec_append(out, value.at, value.left);
}

void contents_pack_codes(const struct contents *contents, byte_vec *out)
{
	vec_foreach(code, &contents->codes)
		write_field(out, PROFILE_CODES, *code);
}

void contents_pack_counts(const struct contents *contents, byte_vec *out)
{
	_cleanup_vec_ byte_vec packed = { 0 };
	for (size_t i = 0; i < COUNT_COLUMNS; i++) {
		packed.count = 0;
		for (size_t row = 0; row < contents->counts[i].count; row++)
			write_varint(&packed, column_at(&contents->counts[i], row));
		if (packed.count > 0)
			write_field(out, count_fields[i], cursor_of(packed.items, packed.count));
	}
}
