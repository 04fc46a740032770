/* The codes of profiles that are being joined. One part can have a function whole, another only windows of it, and a
 * third only as a caller. They become one code, which is the newest of the fullest. Code whose bytes have changed stays
 * apart, unless it is the same compilation of a Java method: of that a resolver too keeps only the latest bytes. */
#pragma once

#include "client/profile/joined_names.h"

struct joined_codes;

/* The parts, the oldest first, must outlive it. */
struct joined_codes *joined_codes_new(const struct join_part *parts, size_t count);
void joined_codes_free(struct joined_codes *codes);
DEFINE_CLEANUP(struct joined_codes *, joined_codes_free)

/* What a location of one of the parts is in the joined profile. This may add a window. */
struct profile_location joined_codes_locate(struct joined_codes *codes, size_t part, uint32_t location);

/* The message borrows its codes, which live as long as these and the parts. */
void joined_codes_write(struct joined_codes *codes, Hotasm__Profile *message);
