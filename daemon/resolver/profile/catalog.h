/* Everything that the profile says about code: names, bytes, lines, and the places that were sampled. The fields are
 * those of profile.proto. Nothing is ever taken out, so ids and `struct code` pointers stay valid. */
#pragma once

#include "common/string_table.h"
#include "isa/isa.h"
#include "proto/profile.pb-c.h"

#define UNKNOWN_NAME "[unknown]"

struct annotation {
	int64_t offset;
	uint32_t text;
};

typedef VEC(struct annotation) annotation_vec;

struct code {
	uint32_t id, origin, method, detail, path, build_id, caveat;
	uint64_t address, file_address, file_offset;
	uint32_t size, entry_distance;
	Hotasm__Code__Layout layout;
	const struct isa *isa; /* isa_host() unless a runtime sets another */
	bool is_32_bit, has_approximate_lines;
	bool is_sampled; /* rather than only a caller */
	byte_vec data;
	u32_vec line_offsets, line_frames;
	annotation_vec comments, branch_targets;
};

struct inline_frame {
	uint32_t method, file, line;
	int32_t bytecode;
	uint32_t parent;
	uint32_t depth; /* set by the catalog */
};

struct location {
	uint32_t code, offset;
	uint32_t frame; /* 0: whatever the code's lines say */
};

struct string_pair {
	uint32_t first, second;
};

struct warning {
	uint32_t code, message;
	uint64_t key;
};

struct catalog {
	struct string_table strings;
	VEC(struct string_pair) methods, caveats; /* name and signature; code and message */
	VEC(struct code *) codes;
	VEC(struct inline_frame) frames;
	VEC(struct location) locations;
	VEC(struct warning) warnings;
	struct map method_ids, caveat_ids, frame_ids, location_ids, placeholder_ids;
	uint32_t program_path, program_build_id; /* strings: the executable of the first process */
	size_t max_name_bytes;
};

void catalog_init(struct catalog *catalog, size_t max_name_bytes);
void catalog_clear(struct catalog *catalog);

/* Each of these gives the id of a value, adding it if it is new. A string past the limit is cut, and ends in "...". */
uint32_t catalog_string(struct catalog *catalog, const char *text);
uint32_t catalog_method(struct catalog *catalog, const char *name, const char *signature);
uint32_t catalog_frame(struct catalog *catalog, struct inline_frame frame);
uint32_t catalog_location(struct catalog *catalog, const struct code *code, uint64_t offset);

/* Why some code lacks a name, bytes or lines. The message continues "N% of the samples "; the report shows it if that
 * share matters. */
uint32_t catalog_caveat(struct catalog *catalog, const char *code, const char *format, ...) _printf_(3);

/* The location for samples that have no address to show. */
uint32_t catalog_placeholder(struct catalog *catalog, const char *origin, const char *method, uint32_t caveat);

struct code *catalog_add_code(struct catalog *catalog, const char *origin, uint32_t method, uint64_t address,
			      uint32_t size);

/* Says that from an offset on, which must not be below the last one given, the code belongs to a frame. */
void code_add_line(struct code *code, uint32_t offset, uint32_t frame);

/* A warning that is always shown. It replaces the one with the same code and key. */
void catalog_warn(struct catalog *catalog, const char *code, uint64_t key, const char *format, ...) _printf_(4);

static inline const char *catalog_text(const struct catalog *catalog, uint32_t string)
{
	return string_table_get(&catalog->strings, string);
}
