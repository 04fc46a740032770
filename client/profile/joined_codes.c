#include "client/profile/joined_codes.h"

#include "client/profile/arena.h"

#define COMPILE_ID "compile id "

/* How much a part has of a function, from the most to the least. */
enum extent {
	EXTENT_WHOLE,
	EXTENT_CUT,
	EXTENT_NO_BYTES,
	EXTENT_COUNT
};

/* A link to another row is that row plus 1, or 0. */
struct joined_code {
	const struct join_part *part;
	const struct profile_code *code;
	uint32_t namesake;    /* the last one before it that has the same identity */
	uint32_t whole;       /* of a window: the code that it was cut from */
	uint32_t next_window; /* of that code; of the code itself, its first */
	bool has_many_addresses;
};

/* What is known of one code of a part. */
struct part_code {
	uint32_t row;         /* unless it is a window */
	uint32_t next_window; /* as above, but among the part's codes */
};

struct joined_codes {
	const struct join_part *parts;
	struct part_code **part_codes; /* by part and code */
	VEC(struct joined_code) rows;
	struct map by_identity; /* the link to the last row that has it */
	struct arena *arena;
};

/* A Java method's compilation, or 0. The rest of a detail changes as the code gets warmer. */
static uint64_t compile_id(const struct profile *profile, const struct profile_code *code)
{
	const char *found = strstr(profile_string(profile, code->detail), COMPILE_ID);
	return found ? strtoull(found + strlen(COMPILE_ID), NULL, 10) : 0;
}

/* Code in a file goes by its place there, and the file by its build id, as when a daemon adds up its resolvers. */
static uint64_t hash_identity(const struct join_part *part, const struct profile_code *code)
{
	const uint64_t fields[] = { part->strings.items[code->origin],
				    part->methods.items[code->method],
				    part->strings.items[code->build_id ? code->build_id : code->path],
				    code->size == 0 ? part->caveats.items[code->caveat] : 0,
				    code->path ? code->file_address : code->address,
				    code->size,
				    compile_id(part->profile, code) };
	return hash_bytes(fields, sizeof(fields));
}

static uint64_t start_in_whole(const struct profile_code *code)
{
	return code->whole ? profile_code_window_start(code) : 0;
}

/* Whether two copies or windows of one function have the same instructions where they overlap. */
static bool bytes_agree(const struct profile_code *one, const struct profile_code *other)
{
	struct cursor first = one->bytes, second = other->bytes;
	uint64_t start = MAX(start_in_whole(one), start_in_whole(other));
	if (cursor_skip(&first, start - start_in_whole(one)) < 0 ||
	    cursor_skip(&second, start - start_in_whole(other)) < 0)
		return true;
	size_t size = MIN(first.left, second.left);
	return size == 0 || memcmp(first.at, second.at, size) == 0;
}

static bool can_stand_for(const struct joined_codes *codes, const struct profile_code *kept, size_t part, size_t id)
{
	const struct profile *profile = codes->parts[part].profile;
	if (compile_id(profile, profile_code(profile, id)) != 0)
		return true;
	for (size_t link = id + 1; link != 0; link = codes->part_codes[part][link - 1].next_window)
		if (!bytes_agree(kept, profile_code(profile, link - 1)))
			return false;
	return true;
}

static uint32_t find_or_add(struct joined_codes *codes, size_t part, size_t id)
{
	const struct profile_code *code = profile_code(codes->parts[part].profile, id);
	uint64_t identity = hash_identity(&codes->parts[part], code);
	uint32_t last = (uint32_t)map_get(&codes->by_identity, identity, 0);
	for (uint32_t link = last; link != 0; link = codes->rows.items[link - 1].namesake) {
		struct joined_code *row = &codes->rows.items[link - 1];
		if (can_stand_for(codes, row->code, part, id)) {
			row->has_many_addresses |= row->code->address != code->address;
			return link - 1;
		}
	}
	vec_add(&codes->rows, { &codes->parts[part], code, .namesake = last });
	map_put(&codes->by_identity, identity, 0, codes->rows.count);
	return (uint32_t)codes->rows.count - 1;
}

static struct part_code *link_windows(struct arena *arena, const struct profile *profile)
{
	size_t bytes = (profile->codes.count + 1) * sizeof(struct part_code);
	struct part_code *known = memset(arena_allocate(arena, bytes), 0, bytes);
	for (uint32_t id = 0; id < profile->codes.count; id++) {
		const struct profile_code *whole = profile_code(profile, id)->whole;
		if (!whole)
			continue;
		known[id].next_window = known[whole - profile->codes.items].next_window;
		known[whole - profile->codes.items].next_window = id + 1;
	}
	return known;
}

static void add_codes(struct joined_codes *codes, size_t part, enum extent wanted)
{
	const struct profile *profile = codes->parts[part].profile;
	for (size_t id = 0; id < profile->codes.count; id++) {
		const struct profile_code *code = profile_code(profile, id);
		enum extent extent = code->bytes.left > 0 ? EXTENT_WHOLE : EXTENT_NO_BYTES;
		if (code->is_cut)
			extent = EXTENT_CUT;
		if (!code->whole && extent == wanted)
			codes->part_codes[part][id].row = find_or_add(codes, part, id);
	}
}

struct joined_codes *joined_codes_new(const struct join_part *parts, size_t count)
{
	struct joined_codes *codes = xcalloc(1, sizeof(*codes));
	codes->parts = parts;
	codes->arena = arena_new();
	codes->part_codes = arena_allocate(codes->arena, count * sizeof(struct part_code *));
	for (size_t part = 0; part < count; part++)
		codes->part_codes[part] = link_windows(codes->arena, parts[part].profile);
	for (enum extent extent = 0; extent < EXTENT_COUNT; extent++)
		for (size_t part = count; part-- > 0;)
			add_codes(codes, part, extent);
	return codes;
}

void joined_codes_free(struct joined_codes *codes)
{
	if (!codes)
		return;
	vec_free(&codes->rows);
	map_clear(&codes->by_identity);
	arena_free(codes->arena);
	free(codes);
}

/* Windows of different parts can overlap. The first that will do is taken, so all samples of a place are in one. */
static uint32_t find_window(struct joined_codes *codes, uint32_t whole, const struct join_part *part,
			    const struct profile_code *window, uint64_t offset)
{
	uint32_t row = whole;
	while (codes->rows.items[row].next_window != 0) {
		row = codes->rows.items[row].next_window - 1;
		const struct profile_code *kept = codes->rows.items[row].code;
		if (offset - start_in_whole(kept) < kept->size && bytes_agree(kept, window))
			return row;
	}
	vec_add(&codes->rows, { part, window, .whole = whole + 1 });
	codes->rows.items[row].next_window = (uint32_t)codes->rows.count;
	return (uint32_t)codes->rows.count - 1;
}

struct profile_location joined_codes_locate(struct joined_codes *codes, size_t part, uint32_t id)
{
	const struct profile *profile = codes->parts[part].profile;
	struct profile_location location = profile_location(profile, id);
	const struct profile_code *code = profile_code(profile, location.code);
	uint32_t row = codes->part_codes[part][(code->whole ? code->whole : code) - profile->codes.items].row;
	uint64_t offset = start_in_whole(code) + location.offset;
	if (code->whole && codes->rows.items[row].code->is_cut) {
		row = find_window(codes, row, &codes->parts[part], code, offset);
		offset -= start_in_whole(codes->rows.items[row].code);
	}
	return (struct profile_location){ row, (uint32_t)offset, codes->parts[part].frames.items[location.frame] };
}

static void translate(uint32_t *ids, size_t count, const u32_vec *rows)
{
	for (size_t i = 0; i < count; i++)
		ids[i] = rows->items[ids[i]];
}

#define translate_column(message, name, rows) translate((message)->name, (message)->n_##name, rows)

static Hotasm__Code *write_code(struct joined_codes *codes, const struct joined_code *row)
{
	const u32_vec *strings = &row->part->strings;
	/* The same bytes have been unpacked and checked once. */
	struct cursor packed = row->code->packed;
	Hotasm__Code *out = hotasm__code__unpack(arena_allocator(codes->arena, SIZE_MAX), packed.left, packed.at);
	out->source = strings->items[out->source];
	out->method = row->part->methods.items[out->method];
	out->detail = strings->items[out->detail];
	out->path = strings->items[out->path];
	out->build_id = strings->items[out->build_id];
	out->caveat = row->part->caveats.items[out->caveat];
	out->cut_from = row->whole;
	if (codes->rows.items[row->whole ? row->whole - 1 : row - codes->rows.items].has_many_addresses)
		out->address = out->file_address;
	translate_column(out, line_frames, &row->part->frames);
	translate_column(out, comment_texts, strings);
	translate_column(out, target_names, strings);
	translate_column(out, note_texts, strings);
	translate_column(out, allocation_classes, strings);
	translate_column(out, trap_reasons, strings);
	return out;
}

void joined_codes_write(struct joined_codes *codes, Hotasm__Profile *message)
{
	message->n_codes = codes->rows.count;
	message->codes = arena_allocate(codes->arena, (codes->rows.count + 1) * sizeof(Hotasm__Code *));
	for (size_t i = 0; i < codes->rows.count; i++)
		message->codes[i] = write_code(codes, &codes->rows.items[i]);
}
