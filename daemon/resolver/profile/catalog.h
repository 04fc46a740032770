/* The catalog: all that the profile says about code, namely names, bytes, source lines and sampled addresses. The
 * runtimes fill it, and profile_writer.c writes it out; proto/profile.proto documents the fields. Strings and rows are
 * referred to by uint32_t ids. An id or a `struct code` pointer stays valid until a collection finds it unused (see
 * marks.h), and a later row then gets the id. So the order of ids means nothing. */
#pragma once

#include "common/string_table.h"
#include "isa/isa.h"
#include "proto/profile.pb-c.h"

#define UNKNOWN_NAME "[unknown]"

/* A text that the listing shows for an offset from the start of a code: a comment, or a branch target's name. */
struct annotation {
	int64_t offset;
	uint32_t text;
};

typedef VEC(struct annotation) annotation_vec;

/* How often a method's compiled code has been left for the interpreter, for one reason. */
struct trap_count {
	uint32_t reason, count;
};

typedef VEC(struct trap_count) trap_count_vec;

/* One function, compiled method or stub, or a window of a very large or nameless one. Its origin, the profile's
 * `source`, is the module or the compiler tier that it came from. */
struct code {
	uint32_t id, origin, method, detail, path, build_id, caveat;
	uint64_t address, file_address, file_offset;
	uint32_t size, entry_distance;
	uint32_t cut_from; /* of a window of cold code that was read from a profile: the id of the whole, plus 1 */
	Hotasm__Code__Layout layout;
	const struct isa *isa; /* isa_host() unless a runtime sets another */
	bool has_approximate_lines;
	bool is_sampled;            /* it has samples of its own; code seen only as a caller gets no bytes */
	uint8_t samples, decodings; /* its first few, and what they have earned it; see runtimes/warmth.h */
	bool is_waiting;            /* for DWARF that has been released; see native/idle_dwarf.h */
	uint32_t waiting_samples;
	byte_vec data;
	u32_vec line_offsets, line_frames;
	annotation_vec comments, branch_targets;
	annotation_vec operand_notes; /* in any order; those of one instruction are shown in the order given */
	annotation_vec allocations;   /* ascending; from each offset on, the class that is being allocated, or 0 */
	trap_count_vec traps;
	uint32_t decompiles, recompiles;
};

/* A source position. `parent` is the position of the call into which its method was inlined, or 0. */
struct inline_frame {
	uint32_t method, file, line;
	int32_t bytecode;
	uint32_t parent;
	uint16_t depth;     /* of inlining; catalog_frame() sets it */
	bool is_entry;      /* of its method: shown as bytecode 0, but a frame apart from that bytecode's */
	uint32_t operation; /* a string: the bytecode and its operand, or 0. It is no part of the frame's identity */
};

/* A sampled address or a call site, as an offset into a code. Stacks are made of these. */
struct location {
	uint32_t code, offset;
	uint32_t frame; /* an inline frame; 0 means the one that the code's line table gives */
};

struct string_pair {
	uint32_t first, second;
};

typedef VEC(struct string_pair) string_pair_vec;

struct warning {
	uint32_t code, message, key;
};

struct catalog {
	struct string_table strings;
	string_pair_vec methods, caveats; /* name and signature; code and message */
	VEC(struct code *) codes;         /* NULL for a free id, where the other tables have zeroes */
	VEC(struct inline_frame) frames;
	VEC(struct location) locations;
	VEC(struct warning) warnings;
	struct id_index method_ids, caveat_ids, frame_ids, location_ids;
	struct map placeholder_ids;
	bool omits_instructions; /* no profile will have them, so nothing need be decoded or explained */
	u32_vec free_methods, free_caveats, free_codes, free_frames, free_locations;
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

/* Whether catalog_location() would find its location, and add none. */
bool catalog_has_location(const struct catalog *catalog, const struct code *code, uint64_t offset);

/* Adds a location as a row of its own, which catalog_location() does not find. */
uint32_t catalog_add_location(struct catalog *catalog, struct location location);

/* Adds a frame of another profile as a row of its own. Such rows may differ in their operations alone. */
uint32_t catalog_copy_frame(struct catalog *catalog, struct inline_frame frame);

/* Returns the id of a caveat: the reason why some code lacks a name, bytes or lines. Its message must continue the
 * words "N% of the samples ". The report shows it if that share is large enough. */
uint32_t catalog_caveat(struct catalog *catalog, const char *code, const char *format, ...) _printf_(3);

/* The location for samples that have no address to show. */
uint32_t catalog_placeholder(struct catalog *catalog, const char *origin, const char *method, uint32_t caveat);

struct code *catalog_add_code(struct catalog *catalog, const char *origin, uint32_t method, uint64_t address,
			      uint32_t size);

void code_free(struct code *code);

/* Appends to a code's line table: from `offset` on, its instructions belong to an inline frame. Offsets must not
 * decrease from call to call. */
void code_add_line(struct code *code, uint32_t offset, uint32_t frame);

/* Gives the `length` bytes at an offset a frame, in a line table that has none there yet. */
void code_insert_line(struct code *code, uint32_t offset, uint32_t length, uint32_t frame);

/* The inline frame that a code's line table gives for an offset, or 0. */
uint32_t code_frame_at(const struct code *code, uint32_t offset);

/* Adds a warning which, unlike a caveat, is always shown. It replaces an earlier one with the same code and key,
 * which is a string or 0. */
void catalog_warn(struct catalog *catalog, const char *code, uint32_t key, const char *format, ...) _printf_(4);

static inline const char *catalog_text(const struct catalog *catalog, uint32_t string)
{
	return string_table_get(&catalog->strings, string);
}
