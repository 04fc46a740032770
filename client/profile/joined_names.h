/* The strings, methods, inline frames and caveats of profiles that are being joined. Equal rows become one. */
#pragma once

#include "client/profile/profile.h"
#include "common/map.h"
#include "common/string_table.h"

#define set_column(message, name, vec) ((message)->n_##name = (vec)->count, (message)->name = (vec)->items)

/* One of the profiles, and for each row of its tables the row in the joined one. Row 0 stays 0. */
struct join_part {
	const struct profile *profile;
	u32_vec strings, methods, frames, caveats;
};

/* All zeroes is empty. */
struct joined_names {
	struct string_table strings;
	byte_vec packed_strings;
	u32_vec method_names, method_signatures;
	u32_vec frame_methods, frame_files, frame_lines, frame_parents, frame_operations;
	VEC(int32_t) frame_bytecodes;
	VEC(Hotasm__Warning *) caveats;
	struct map method_rows, frame_rows, caveat_rows;
};

void joined_names_add(struct joined_names *names, const struct profile *profile, struct join_part *ret);

/* The message borrows the tables. */
void joined_names_write(struct joined_names *names, Hotasm__Profile *message);

void joined_names_clear(struct joined_names *names);
void join_part_clear(struct join_part *part);
