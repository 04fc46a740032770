#include "client/profile/profile_codes.h"

#include "common/framing.h"

struct reader {
	const struct contents *contents;
	profile_code_vec *codes;
	u32_vec *target_names;
	struct arena *arena;
	struct arena *scratch; /* holds the last code's message */
	ProtobufCAllocator *allocator;
	bool *is_target_name; /* for each byte of the strings, since there are no more strings than that */
};

static struct profile_code code_from(const Hotasm__Code *code, struct cursor packed)
{
	return (struct profile_code){ .method = code->method,
				      .origin = code->source,
				      .detail = code->detail,
				      .path = code->path,
				      .build_id = code->build_id,
				      .caveat = code->caveat,
				      .size = code->size,
				      .decompiles = code->decompiles,
				      .recompiles = code->recompiles,
				      .entry_distance = code->entry_distance,
				      .address = code->address,
				      .file_address = code->file_address,
				      .file_offset = code->file_offset,
				      .bytes = contents_code_data(packed),
				      .layout = code->layout,
				      .isa = isa_of_profile(code->machine, code->is_32_bit),
				      .has_lines = code->n_line_offsets > 0,
				      .has_approximate_lines = code->has_approximate_lines,
				      .packed = packed };
}

static void keep_allocations(struct arena *arena, const Hotasm__Code *message, struct profile_code *code)
{
	size_t count = MIN(message->n_allocation_offsets, message->n_allocation_classes);
	if (count == 0)
		return;
	uint32_t *columns = arena_allocate(arena, 2 * count * sizeof(*columns));
	memcpy(columns, message->allocation_offsets, count * sizeof(*columns));
	memcpy(columns + count, message->allocation_classes, count * sizeof(*columns));
	code->allocations = columns;
	code->allocation_count = (uint32_t)count;
}

static void keep_target_names(struct reader *reader, const Hotasm__Code *message)
{
	for (size_t i = 0; i < message->n_target_names; i++) {
		uint32_t name = message->target_names[i];
		if (name >= reader->contents->message->strings.len || reader->is_target_name[name])
			continue;
		reader->is_target_name[name] = true;
		vec_add(reader->target_names, name);
	}
}

/* The message is checked only after this has read it. */
static const Hotasm__Code *read_next(void *context)
{
	struct reader *reader = context;
	struct cursor packed = reader->contents->codes.items[reader->codes->count];
	arena_empty(reader->scratch);
	const Hotasm__Code *message = hotasm__code__unpack(reader->allocator, packed.left, packed.at);
	if (!message)
		return NULL;
	struct profile_code *code = vec_add(reader->codes, code_from(message, packed));
	if (code->bytes.left != message->data.len)
		return NULL;
	keep_allocations(reader->arena, message, code);
	keep_target_names(reader, message);
	if (message->cut_from != 0 && message->cut_from < reader->codes->count) {
		struct profile_code *whole = &reader->codes->items[message->cut_from - 1];
		whole->is_cut = true;
		code->whole = whole;
	}
	return message;
}

const char *profile_codes_read(const struct contents *contents, size_t event_count, struct arena *arena,
			       profile_code_vec *ret, u32_vec *ret_target_names)
{
	_cleanup_(arena_freep) struct arena *scratch = arena_new();
	_cleanup_free_ bool *is_target_name = xcalloc(contents->message->strings.len, sizeof(*is_target_name));
	struct reader reader = { contents,      ret,     ret_target_names,
				 arena,         scratch, arena_allocator(scratch, contents->allowance),
				 is_target_name };
	vec_reserve(ret, contents->codes.count);
	return contents_check(contents, event_count, (struct code_stream){ contents->codes.count, read_next, &reader });
}

void profile_codes_clear(profile_code_vec *codes)
{
	vec_foreach(code, codes)
		message_freep(&code->message);
	vec_free(codes);
}

const Hotasm__Code *profile_code_message(const struct profile_code *code)
{
	if (!code->message)
		((struct profile_code *)code)->message = hotasm__code__unpack(NULL, code->packed.left, code->packed.at);
	/* The same bytes have been unpacked once, for the check. */
	if (!code->message)
		_exit(EXIT_NO_MEMORY);
	return code->message;
}

uint32_t profile_code_frame(const struct profile_code *code, uint32_t offset)
{
	const Hotasm__Code *message = profile_code_message(code);
	size_t below = partition_point(message->line_offsets, message->n_line_offsets, *it <= offset);
	return below ? message->line_frames[below - 1] : 0;
}

bool profile_code_has_allocations(const struct profile_code *code)
{
	return code->allocation_count > 0;
}

uint32_t profile_code_allocation(const struct profile_code *code, uint32_t offset)
{
	size_t below = partition_point(code->allocations, code->allocation_count, *it <= offset);
	return below ? code->allocations[code->allocation_count + below - 1] : 0;
}

bool profile_code_trap(const struct profile_code *code, size_t index, uint32_t *ret_reason, uint32_t *ret_count)
{
	const Hotasm__Code *message = profile_code_message(code);
	if (index >= message->n_trap_reasons)
		return false;
	*ret_reason = message->trap_reasons[index];
	*ret_count = message->trap_counts[index];
	return true;
}

void profile_code_annotated_offsets(const struct profile_code *code, u32_vec *offsets)
{
	const Hotasm__Code *message = profile_code_message(code);
	vec_append(offsets, message->comment_offsets, message->n_comment_offsets);
}
